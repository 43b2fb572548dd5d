// What upsweep/mpi.hpp is made of. Nothing here is for users.
#pragma once

#include "upsweep/array/histogram.hpp"
#include "upsweep/array/reduce.hpp"
#include "upsweep/array/scan.hpp"
#include "upsweep/array/select.hpp"
#include "upsweep/array/sort.hpp"
#include "upsweep/mpi/communicator.hpp"

namespace upsweep::detail {

/// Called while an exception is being handled. Throws it on all ranks, unless they have it already.
[[noreturn]] void fail_together(const Ranks& ranks);

template <class Work>
auto failing_together(const mpi::Communicator& world, const Work& work) {
  try {
    return work();
  } catch (...) {
    fail_together(ranks_of(world));
  }
}

/// As choose_device(), but the last resort is the rank's own.
inline Device rank_device(const mpi::Communicator& world, const std::optional<Device>& asked,
                          const std::optional<Device>& input, const std::optional<Device>& output = {}) {
  return choose_device(asked, input, output.value_or(world.device()));
}

/// Refers to an operator and its `init`, with their types as data.
struct Accumulation {
  template <class In, class T, class Combine>
  static Accumulation of(const Combine& op, const std::optional<T>& init) {
    const auto describe = [](Call& call, const void* erased) {
      describe_operator<ElementOf<In>, T>(call, *static_cast<const Combine*>(erased));
    };
    Accumulation accumulation{&layout_of<Widened<T>>(), &op, describe};
    if constexpr (!is_user_monoid<Combine>) accumulation.built_in = op;
    if (init) accumulation.init = element_of(*init);
    return accumulation;
  }

  const Layout* total;  ///< What travels between ranks, so that 16-bit floats are rounded only once.
  const void* op;
  void (*describe)(Call& call, const void* op);
  std::optional<Op> built_in{};
  std::optional<Element> init{};
};

struct Column {
  template <Input In>
  Column(const In& elements) : input(elements), layout(&layout_of<ElementOf<In>>()) {}

  AnyInput input;
  const Layout* layout;
};

/// An mpi::Part for each column.
struct Parts {
  std::vector<Memory> columns;
  std::int64_t offset;
  std::int64_t total;
};

// These must be called within failing_together(). Each `output` pushes a sink.
void run_mpi_scan(const Ranks& ranks, const Device& device, const AnyInput& input, const Accumulation& accumulation,
                  bool exclusive, bool reverse, const Cuts& cuts, ScanStrategy strategy, Walk output);
void run_mpi_reduce(const Ranks& ranks, const Device& device, const AnyInput& input, const Accumulation& accumulation,
                    const Cuts& cuts, ReduceStrategy strategy, Walk output);
/// Without values, it keeps the positions.
Parts run_mpi_select(const Ranks& ranks, const std::optional<Column>& values, const AnyInput& mask,
                     const SelectOptions& options);
/// `total` is as in an Accumulation.
void run_mpi_bincount(const Ranks& ranks, const AnyInput& input, const std::optional<AnyInput>& weights,
                      const Memory& counts, const Layout& total, const HistogramOptions& options);
/// The first column has the keys.
Parts run_mpi_sort(const Ranks& ranks, std::initializer_list<Column> columns, const SortOptions& options);

}  // namespace upsweep::detail

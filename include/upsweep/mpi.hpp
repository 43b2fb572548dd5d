// Operations on an array that is split by rank: each rank passes its own part, of any length, and the whole is those
// parts in order of rank. Every rank must make the call, which waits for them all. An error on one is thrown on all.
#pragma once

#include "upsweep/mpi/operation.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep::mpi {

/// This rank's part of a result.
template <class T>
struct Part {
  Array<T> items;
  std::int64_t offset;  ///< How many items the ranks before this one have.
  std::int64_t total;   ///< How many all ranks have.
};

template <class Key, class Result>
struct Groups {
  Array<Key> keys;
  Array<Result> results;
};

/// The output is split as the input is. There are no segments.
template <Input In, Output Out, Operator Combine>
void scan(const Communicator& world, const In& input, const Out& output, const Combine& op,
          const ScanOptions<detail::AccumulatorFor<In, Out, Combine>>& options = {}) {
  detail::failing_together(world, [&] {
    detail::run_mpi_scan(ranks_of(world), detail::accumulation(detail::scan_spec, input, output, op, options));
  });
}

template <Input In, Output Out>
void scan(const Communicator& world, const In& input, const Out& output,
          const ScanOptions<detail::AccumulatorFor<In, Out, Op>>& options = {}) {
  mpi::scan(world, input, output, Op::add, options);
}

/// Returns an Array, or a Counted if the input has a count.
template <Input In, Operator Combine>
[[nodiscard]] auto scan(const Communicator& world, const In& input, const Combine& op,
                        const ScanOptions<detail::Accumulator<Combine, ElementOf<In>>>& options = {}) {
  const detail::Fresh<detail::Accumulator<Combine, ElementOf<In>>> output;
  mpi::scan(world, input, output, op, options);
  return detail::counted_like(output, input);
}

template <Input In>
[[nodiscard]] auto scan(const Communicator& world, const In& input, const ScanOptions<ElementOf<In>>& options = {}) {
  return mpi::scan(world, input, Op::add, options);
}

/// Every rank gets the total. With offsets, which are positions in the whole input, each rank gets the totals of the
/// segments that its own list names, wherever their items are. There is no axis.
template <Input In, Output Out, Operator Combine>
void reduce(const Communicator& world, const In& input, const Out& output, const Combine& op,
            const ReduceOptions<detail::AccumulatorFor<In, Out, Combine>>& options = {}) {
  detail::failing_together(world, [&] {
    detail::run_mpi_reduce(ranks_of(world), detail::accumulation(detail::reduce_spec, input, output, op, options));
  });
}

template <Input In, Output Out>
void reduce(const Communicator& world, const In& input, const Out& output,
            const ReduceOptions<detail::AccumulatorFor<In, Out, Op>>& options = {}) {
  mpi::reduce(world, input, output, Op::add, options);
}

template <Input In, Operator Combine, class T = detail::Accumulator<Combine, ElementOf<In>>>
[[nodiscard]] Reduced<T> reduce(const Communicator& world, const In& input, const Combine& op,
                                const ReduceOptions<std::type_identity_t<T>>& options = {}) {
  const detail::Fresh<T> results;
  mpi::reduce(world, input, results, op, options);
  return detail::as_reduced(results, options);
}

template <Input In>
[[nodiscard]] Reduced<ElementOf<In>> reduce(const Communicator& world, const In& input,
                                            const ReduceOptions<ElementOf<In>>& options = {}) {
  return mpi::reduce(world, input, Op::add, options);
}

/// The kept elements stay on their rank.
template <Input In, class Keep>
[[nodiscard]] Part<ElementOf<In>> select(const Communicator& world, const In& input, const Keep& keep,
                                         const SelectOptions& options = {}) {
  if constexpr (Input<Keep>) {
    const auto [columns, offset, total] = detail::failing_together(world, [&] {
      return detail::run_mpi_select(
          ranks_of(world), detail::Call(detail::select_spec, options).of(input).with(detail::Role::keep, keep));
    });
    return {Array<ElementOf<In>>(columns[0]), offset, total};
  } else {
    return mpi::select(world, input, map(keep, input), options);
  }
}

/// The positions, in the whole input, of this rank's elements that are not zero: those that it keeps as a mask.
template <Input In>
[[nodiscard]] Part<std::int64_t> nonzero(const Communicator& world, const In& input,
                                         const SelectOptions& options = {}) {
  const auto [columns, offset, total] = detail::failing_together(world, [&] {
    return detail::run_mpi_select(ranks_of(world),
                                  detail::Call(detail::select_spec, options).with(detail::Role::keep, input));
  });
  return {Array<std::int64_t>(columns[0]), offset, total};
}

/// Every rank gets all the bins. There is no axis.
template <Input In, class Count>
void bincount(const Communicator& world, const In& input, const Array<Count>& counts,
              const HistogramOptions& options = {}) {
  detail::failing_together(world, [&] {
    detail::Call call = detail::counting_call(input, detail::Unweighted{}, detail::IntegerBins{}, options);
    detail::run_mpi_bincount(ranks_of(world), call.into(detail::node_of(counts)));
  });
}

/// Floats are always summed as with `deterministic`.
template <Input In, Input Weights, class Sum>
void bincount(const Communicator& world, const In& input, const Weights& weights, const Array<Sum>& sums,
              const HistogramOptions& options = {}) {
  detail::failing_together(world, [&] {
    detail::Call call = detail::counting_call(input, weights, detail::IntegerBins{}, options);
    detail::run_mpi_bincount(ranks_of(world), call.into(detail::node_of(sums)));
  });
}

template <Input In>
[[nodiscard]] Array<std::int64_t> bincount(const Communicator& world, const In& input, std::size_t bins,
                                           const HistogramOptions& options = {}) {
  return detail::failing_together(world, [&] {
    const detail::Fresh<std::int64_t> counts;
    detail::Call call = detail::counting_call(input, detail::Unweighted{}, detail::IntegerBins{}, options);
    detail::run_mpi_bincount(ranks_of(world), detail::into_new_bins(call, counts, bins));
    return counts.array();
  });
}

/// Every rank gets all the groups. Floats are always combined as with `deterministic`. There are no rows or `capacity`.
template <Input Keys, Input Values, Operator Combine, class T = detail::Accumulator<Combine, ElementOf<Values>>>
[[nodiscard]] Groups<ElementOf<Keys>, T> group_by(const Communicator& world, const Keys& keys, const Values& values,
                                                  const Combine& op, const GroupOptions& options = {}) {
  const detail::Groups groups = detail::failing_together(world, [&] {
    detail::Call call(detail::group_by_spec, options);
    call.of(keys).with(detail::Role::values, values);
    call.with(detail::Role::op, detail::operator_node<ElementOf<Values>, T>(op));
    return detail::run_mpi_group_by(ranks_of(world), call, layout_of<T>());
  });
  return {Array<ElementOf<Keys>>(groups.keys), Array<T>(groups.totals)};
}

template <Input Keys, Input Values>
[[nodiscard]] auto group_by(const Communicator& world, const Keys& keys, const Values& values,
                            const GroupOptions& options = {}) {
  return mpi::group_by(world, keys, values, Op::add, options);
}

/// Stable. Whatever the keys and their split, no rank gets more than 1.1 times an even share, and one. There are no
/// segments or `bits`.
template <Input Keys>
[[nodiscard]] Part<ElementOf<Keys>> sort(const Communicator& world, const Keys& keys, const SortOptions& options = {}) {
  const auto [columns, offset, total] = detail::failing_together(
      world, [&] { return detail::run_mpi_sort(ranks_of(world), detail::Call(detail::sort_spec, options).of(keys)); });
  return {Array<ElementOf<Keys>>(columns[0]), offset, total};
}

template <Input Keys, Input Values>
[[nodiscard]] Sorted<Part<ElementOf<Keys>>, Part<ElementOf<Values>>> sort(const Communicator& world, const Keys& keys,
                                                                          const Values& values,
                                                                          const SortOptions& options = {}) {
  const auto [columns, offset, total] = detail::failing_together(world, [&] {
    return detail::run_mpi_sort(ranks_of(world),
                                detail::Call(detail::sort_spec, options).of(keys).with(detail::Role::values, values));
  });
  return {{Array<ElementOf<Keys>>(columns[0]), offset, total}, {Array<ElementOf<Values>>(columns[1]), offset, total}};
}

}  // namespace upsweep::mpi

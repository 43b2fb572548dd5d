// What upsweep/mpi.hpp is made of. Nothing here is for users.
#pragma once

#include "upsweep/array/chunks.hpp"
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

/// An mpi::Part for each column.
struct Parts {
  std::vector<Memory> columns;
  std::int64_t offset;
  std::int64_t total;
};

// These must be called within failing_together(). Each takes the call that this rank would make on its own part.
void run_mpi_scan(const Ranks& ranks, Call call);
void run_mpi_reduce(const Ranks& ranks, Call call);
void run_mpi_bincount(const Ranks& ranks, Call call);
// These make their own outputs. Without an input, select keeps the positions.
Parts run_mpi_select(const Ranks& ranks, Call call);
Parts run_mpi_sort(const Ranks& ranks, Call call);
Groups run_mpi_group_by(const Ranks& ranks, Call call, const Layout& result);

}  // namespace upsweep::detail

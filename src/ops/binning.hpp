// Which bin a sample falls in. The strategies that count are in histogram.cpp.
#pragma once

#include "base/scalars.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep {

/// The bin of each sample of a run, as an unsigned integer. One that is not below the number of bins is dropped.
using Locate = std::function<std::vector<Value>(const std::vector<Value>& samples)>;

struct Binning {
  /// Called by every lane at the start of a kernel.
  std::function<Locate()> prepare;
  u32 shared_bytes = 0;   ///< What prepare() takes.
  u64 most = ~u64{0};     ///< The most that Locate can give.
  bool is_plain = false;  ///< Whether a sample is its own bin, so that there is nothing to prepare or compute.
};

/// A sample is its own bin.
Binning integer_bins(const Target& target, Type sample, const Size& bins);

/// Traps unless the range is finite and in order.
Binning even_bins(const Target& target, const Supplier& range, const Size& bins);

Binning bins_between(const Target& target, Type sample, const Source& edges, const Size& bins);
/// Traps unless the edges are in order.
Program check_edges_program(const Target& target, const Source& edges);

}  // namespace upsweep

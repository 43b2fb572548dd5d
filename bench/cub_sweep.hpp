// CUB's side of the sweep. Elements are unsigned integers of `width` bytes, or for 16 a pair of u64.
#pragma once

#include "cub_peers.hpp"

namespace bench::cub_peer {

struct SweepArrays {
  int width;
  int size;
  const void* in;
  void* out;
  const void* second_in = nullptr;  ///< Values beside keys, or offsets.
  void* second_out = nullptr;
  std::int64_t* count = nullptr;
  int segments = 0;
};

Work sweep_scan(const SweepArrays& arrays);
Work sweep_reduce(const SweepArrays& arrays);
/// Keeps the elements whose first field is odd.
Work sweep_select(const SweepArrays& arrays);
/// Into 256 counters of u32.
Work sweep_bincount(const SweepArrays& arrays);
Work sweep_segments(const SweepArrays& arrays);
Work sweep_sort(const SweepArrays& arrays);
// In these two, a key and a value have half of the width each.
Work sweep_sort_pairs(const SweepArrays& arrays);
Work sweep_reduce_by_key(const SweepArrays& arrays);

/// Fills whole words of 8 bytes with random bits, of which it keeps those in `mask`.
void fill_randomly(void* memory, std::size_t bytes, std::uint64_t mask = ~std::uint64_t{0});
/// A hash of every byte and its position.
std::uint64_t digest(const void* memory, std::size_t bytes);

}  // namespace bench::cub_peer

// What the CUDA cases need of CUDA besides CUB: a clock, data, and kernels as one would write them by hand.
#pragma once

#include "cub_peers.hpp"

namespace bench::plain {

/// By device events.
double device_ms(const Work& work);

/// Fills whole words of 8 bytes with random bits, of which it keeps those in `mask`.
void fill_randomly(void* memory, std::size_t bytes, std::uint64_t mask = ~std::uint64_t{0});
/// A hash of every byte and its position.
std::uint64_t digest(const void* memory, std::size_t bytes);

Work copy(const void* in, void* out, std::size_t bytes);

// CUB has no weights, no scatter and no gather, so these have one thread for each value.
Work add_atomically(const std::uint32_t* in, const float* weights, int size, float* sums, int bins);
Work scatter(const std::uint32_t* values, const std::uint32_t* indices, int size, std::uint32_t* out);
Work scatter_add_rows_of_16(const float* values, const std::uint32_t* indices, int size, float* out);
Work gather(const std::uint32_t* values, const std::uint32_t* indices, int size, std::uint32_t* out);

}  // namespace bench::plain

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>

#include "cub_support.cuh"
#include "lexer_effects.hpp"

namespace bench {
namespace {

template <class T>
Work inclusive_sum(const T* in, T* out, int size) {
  return with_scratch([=](void* s, std::size_t& n) { return cub::DeviceScan::InclusiveSum(s, n, in, out, size); });
}

struct alignas(8) AlignedAffine : Affine<float> {};

struct ComposeAffine {
  __device__ AlignedAffine operator()(AlignedAffine f, AlignedAffine g) const {
    return {decltype(compose_affine){}(f, g)};
  }
  __device__ u64 operator()(u64 f, u64 g) const {
    using cuda::std::bit_cast;
    return bit_cast<u64>((*this)(bit_cast<AlignedAffine>(f), bit_cast<AlignedAffine>(g)));
  }
};

template <class T>
Work scan_affine_as(const void* in, void* out, int size) {
  return with_scratch([=](void* s, std::size_t& n) {
    return cub::DeviceScan::InclusiveScan(s, n, static_cast<const T*>(in), static_cast<T*>(out), ComposeAffine{}, size);
  });
}

// The tokenizer's own lambdas, as function objects.
using Effect = lexer::Effect<u64, u32>;

struct EffectOfByte {
  const u64* moves;
  __device__ Effect operator()(std::uint8_t byte) const { return {__ldg(moves + byte), byte == '\n'}; }
};

struct Compose {
  __device__ Effect operator()(Effect a, Effect b) const { return decltype(lexer::compose){}(a, b); }
};

struct ContextOf {
  __device__ u32 operator()(Effect before) const { return decltype(lexer::context_of){}(before); }
};

struct MovesOfByte {
  const u64* moves;
  __device__ u64 operator()(std::uint8_t byte) const { return __ldg(moves + byte); }
};

struct ComposeMoves {
  __device__ u64 operator()(u64 a, u64 b) const { return Compose{}({a, 0}, {b, 0}).moves; }
};

/// A byte's state, with a line count of one if it starts a line.
struct LineStep {
  TokenizerArrays arrays;
  __device__ u32 operator()(int i) const {
    return (i == 0 || __ldg(arrays.text + i - 1) == '\n' ? 16 : 0) | (arrays.contexts[i] & 15);
  }
};

struct AddLines {
  __device__ u32 operator()(u32 a, u32 b) const { return (a & ~15U) + b; }
};

struct StartsHere {
  TokenizerArrays arrays;
  __device__ bool operator()(int i) const {
    const std::uint8_t byte = __ldg(arrays.text + i), following = i + 1 < arrays.size ? __ldg(arrays.text + i + 1) : 0;
    return decltype(lexer::starts_here){}(__ldg(arrays.contexts + i), __ldg(arrays.starting_states + byte), byte,
                                          following);
  }
};

struct alignas(8) AlignedToken : lexer::Token {};

struct TokenAt {
  const u32* contexts;
  __device__ AlignedToken operator()(int i) const { return {{static_cast<u32>(i), __ldg(contexts + i) >> 4}}; }
};

}  // namespace

template <CubFrom from>
std::string Cub<from>::name() {
  return "CUB " + std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) + "." +
         std::to_string(CUB_SUBMINOR_VERSION);
}

template <CubFrom from>
Work Cub<from>::scan(const u32* in, u32* out, int size) {
  return inclusive_sum(in, out, size);
}
template <CubFrom from>
Work Cub<from>::scan(const float* in, float* out, int size) {
  return inclusive_sum(in, out, size);
}

template <CubFrom from>
Work Cub<from>::scan(const Affine<float>* in, Affine<float>* out, int size, bool packed) {
  return packed ? scan_affine_as<u64>(in, out, size) : scan_affine_as<AlignedAffine>(in, out, size);
}

template <CubFrom from>
Work Cub<from>::reduce(const u32* in, u32* out, int size) {
  return with_scratch([=](void* s, std::size_t& n) { return cub::DeviceReduce::Sum(s, n, in, out, size); });
}

template <CubFrom from>
Work Cub<from>::select_odd(const u32* in, u32* out, std::int64_t* count, int size) {
  return with_scratch(
      [=](void* s, std::size_t& n) { return cub::DeviceSelect::If(s, n, in, out, count, size, IsOdd{}); });
}

template <CubFrom from>
Work Cub<from>::find_contexts(const TokenizerArrays& arrays, bool split) {
  using cub::DeviceScan, thrust::make_transform_iterator, thrust::make_transform_output_iterator;
  if (!split) {
    return with_scratch([=](void* s, std::size_t& n) {
      return DeviceScan::ExclusiveScan(s, n, make_transform_iterator(arrays.text, EffectOfByte{arrays.moves}),
                                       make_transform_output_iterator(arrays.contexts, ContextOf{}), Compose{},
                                       lexer::no_effect, arrays.size);
    });
  }
  const Work states = with_scratch([=](void* s, std::size_t& n) {
    return DeviceScan::ExclusiveScan(s, n, make_transform_iterator(arrays.text, MovesOfByte{arrays.moves}),
                                     arrays.contexts, ComposeMoves{}, lexer::no_effect.moves, arrays.size);
  });
  const Work lines = with_scratch([=](void* s, std::size_t& n) {
    return DeviceScan::InclusiveScan(s, n, make_transform_iterator(thrust::counting_iterator<int>(0), LineStep{arrays}),
                                     arrays.contexts, AddLines{}, arrays.size);
  });
  return [=] { states(), lines(); };
}

template <CubFrom from>
Work Cub<from>::select_tokens(const TokenizerArrays& arrays, bool flagged) {
  return with_scratch([=](void* s, std::size_t& n) {
    const thrust::counting_iterator<int> positions(0);
    auto* tokens = static_cast<AlignedToken*>(arrays.tokens);
    if (flagged) {
      return cub::DeviceSelect::Flagged(s, n, thrust::make_transform_iterator(positions, TokenAt{arrays.contexts}),
                                        thrust::make_transform_iterator(positions, StartsHere{arrays}), tokens,
                                        arrays.count, arrays.size);
    }
    return cub::DeviceSelect::If(s, n, positions,
                                 thrust::make_transform_output_iterator(tokens, TokenAt{arrays.contexts}), arrays.count,
                                 arrays.size, StartsHere{arrays});
  });
}

template struct Cub<CubFrom::UPSWEEP_CUB_FROM>;

}  // namespace bench

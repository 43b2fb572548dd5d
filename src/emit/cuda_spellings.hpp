// How CUDA C++ spells the IR's types and arithmetic.
#pragma once

#include "emit/c_family.hpp"

namespace upsweep {

/// {T} is the operands' type, {S} its unsigned twin, and {U} the unsigned type of at least 32 bits, in which C++ wraps.
/// {bits} is the width of T and {wide} that of U.
// clang-format off
inline constexpr auto cuda_spellings = [] {
  using enum ir::Opcode;
  return std::to_array<Spelling>({
      {group_index,      "blockIdx.x", ""},
      {group_count,      "gridDim.x", ""},
      {lane_index,       "threadIdx.x", ""},
      {negate,           "0 - {U}({0})", "-{0}"},
      {abs,              "{0} > 0 ? {U}({0}) : 0 - {U}({0})", "fabs({0})"},
      {bit_not,          "{0} ^ {T}(-1)", ""},
      {count_ones,       "count_ones({U}({S}({0})))", ""},
      {leading_zeros,    "leading_zeros({U}({S}({0}))) - ({wide} - {bits})", ""},
      {trailing_zeros,   "min(trailing_zeros({U}({0})), {bits})", ""},
      {sqrt,             "", "sqrt({0})"},
      {trunc,            "", "trunc({0})"},
      {sin,              "", "sin({0})"},
      {cos,              "", "cos({0})"},
      {add,              "{U}({0}) + {U}({1})", "{0} + {1}"},
      {sub,              "{U}({0}) - {U}({1})", "{0} - {1}"},
      {mul,              "{U}({0}) * {U}({1})", "{0} * {1}"},
      {div,              "{1} == 0 ? 0 : is_minus_one({1}) ? 0 - {U}({0}) : {0} / {1}", "{0} / {1}"},
      {rem,              "{1} == 0 || is_minus_one({1}) ? 0 : {0} % {1}", "fmod({0}, {1})"},
      {min,              "{0} < {1} ? {0} : {1}", "minimum({0}, {1})"},
      {max,              "{0} > {1} ? {0} : {1}", "maximum({0}, {1})"},
      {shift_left,       "{U}({0}) << ({1} & ({bits} - 1))", ""},
      {shift_right,      "{0} >> ({1} & ({bits} - 1))", ""},
      {wait_copies,      "wait_copies();", ""},
      {barrier,          "__syncthreads();", ""},
      {subgroup_barrier, "__syncwarp();", ""},
      {shuffle,          "__shfl_sync(~0u, +{0}, {1})", "__shfl_sync(~0u, +{0}, {1})"},
      {shuffle_up,       "__shfl_up_sync(~0u, +{0}, {1})", "__shfl_up_sync(~0u, +{0}, {1})"},
      {ballot,           "__ballot_sync(~0u, {0})", ""},
      {match,            "__match_any_sync(~0u, {U}({0}))", ""},
  });
}();
// clang-format on

inline constexpr std::string_view cuda_prelude = R"(typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16, f16, bf16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
#define HELPER __device__ __forceinline__

template <class To, class From> HELPER To reinterpret(From from) { To to; memcpy(&to, &from, sizeof to); return to; }
template <class T> HELPER bool is_minus_one(T x) { return T(-1) < T(0) && x == T(-1); }
// ptxas 13.0 gets the sign of a 16-bit -(-32768) wrong, so 16-bit results are computed in 32 bits and cut here.
HELPER u16 low_half(u32 x) { u16 y; asm("cvt.u16.u32 %0, %1;" : "=h"(y) : "r"(x)); return y; }
HELPER int count_ones(u32 x) { return __popc(x); }
HELPER int count_ones(u64 x) { return __popcll(x); }
HELPER int leading_zeros(u32 x) { return __clz(x); }
HELPER int leading_zeros(u64 x) { return __clzll(x); }
HELPER int trailing_zeros(u32 x) { return __clz(__brev(x)); }
HELPER int trailing_zeros(u64 x) { return __clzll(__brevll(x)); }
HELPER u32 permute_bytes(u32 a, u32 b, u32 picks) { u32 y; asm("prmt.b32 %0, %1, %2, %3;" : "=r"(y) : "r"(a), "r"(b), "r"(picks)); return y; }
// An index's upper three bits pick a byte of the table, and its lowest bit picks a nibble of that.
HELPER u32 pick_nibbles(u64 table, u32 indices) {
  const u32 picks = indices >> 1 & 0x77777777, is_high = (indices & 0x11111111) * 15;
  const u32 first = permute_bytes(table, table >> 32, picks), second = permute_bytes(table, table >> 32, picks >> 16);
  const u32 even = permute_bytes(first, second, 0x6420), odd = permute_bytes(first, second, 0x7531);
  const u32 low = (even & 0x0F0F0F0F) | (odd << 4 & 0xF0F0F0F0), high = (even >> 4 & 0x0F0F0F0F) | (odd & 0xF0F0F0F0);
  return (high & is_high) | (low & ~is_high);
}
HELPER u64 permute_nibbles(u64 table, u64 indices) { return u64(pick_nibbles(table, indices >> 32)) << 32 | pick_nibbles(table, indices); }

template <class T> HELPER T minimum(T a, T b) { return a != a || b != b ? a + b : fmin(a, b); }
template <class T> HELPER T maximum(T a, T b) { return a != a || b != b ? a + b : fmax(a, b); }
HELPER f32 from_f16(f16 x) { f32 y; asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x)); return y; }
HELPER f16 to_f16(f32 x) { f16 y; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x)); return y; }
HELPER f32 from_bf16(bf16 x) { return __uint_as_float(u32(x) << 16); }

#if __CUDA_ARCH__ >= 800
HELPER bf16 to_bf16(f32 x) { bf16 y; asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(y) : "f"(x)); return y; }
HELPER f32 minimum(f32 a, f32 b) { asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
HELPER f32 maximum(f32 a, f32 b) { asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
template <class Words> HELPER void copy_async(Words* to, const Words* from) {
  const u32 shared = __cvta_generic_to_shared(to);
  if constexpr (sizeof(Words) == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(shared), "l"(from) : "memory");
  else if constexpr (sizeof(Words) >= 4) asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" :: "r"(shared), "l"(from), "n"(sizeof(Words)) : "memory");
  else *to = *from;
}
HELPER void wait_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
#define NATIVE_REDUCE(name) if constexpr (sizeof(T) <= 4) return __reduce_##name##_sync(~0u, x); else
#else
HELPER bf16 to_bf16(f32 x) { u32 b = __float_as_uint(x); return x != x ? 0x7FC0 : (b + 0x7FFF + (b >> 16 & 1)) >> 16; }
template <class Words> HELPER void copy_async(Words* to, const Words* from) { *to = *from; }
HELPER void wait_copies() {}
#define NATIVE_REDUCE(name)
#endif

// A kernel may start before the stores of the one before it have landed. The compiler would move loads of read-only
// buffers ahead of the wait for those, but moves none ahead of a branch.
#if __CUDA_ARCH__ >= 900
#define AWAIT_EARLIER_KERNEL asm volatile("griddepcontrol.wait;" ::: "memory"); if (fault == nullptr) return;
#else
#define AWAIT_EARLIER_KERNEL
#endif

template <class... Word> HELPER void add_words(f32* to, Word... words) { (atomicAdd(to++, words), ...); }
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
HELPER void add_words(f32* to, f32 a, f32 b) {
  asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" :: "l"(__cvta_generic_to_global(to)), "f"(a), "f"(b) : "memory");
}
HELPER void add_words(f32* to, f32 a, f32 b, f32 c, f32 d) {
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" :: "l"(__cvta_generic_to_global(to)), "f"(a), "f"(b), "f"(c), "f"(d) : "memory");
}
#endif

#define SUBGROUP_REDUCE(name, combined) template <class T> HELPER T subgroup_##name(T x) { NATIVE_REDUCE(name) { \
  for (int distance = 16; distance > 0; distance /= 2) { const T y = __shfl_xor_sync(~0u, x, distance); x = combined; } \
  return x; } }
SUBGROUP_REDUCE(add, x + y)
SUBGROUP_REDUCE(min, min(x, y))
SUBGROUP_REDUCE(max, max(x, y))
SUBGROUP_REDUCE(and, x & y)
SUBGROUP_REDUCE(or, x | y)
SUBGROUP_REDUCE(xor, x ^ y)

struct FaultRecord { u64 claimed; volatile u64* host; };
static __device__ __noinline__ void trap(FaultRecord* record, u64 code, u64 value) {
  if (*(volatile u64*)&record->claimed != 0 || atomicExch(&record->claimed, 1) != 0) return;
  record->host[1] = value;
  __threadfence_system();
  record->host[0] = code;
}
)";

}  // namespace upsweep

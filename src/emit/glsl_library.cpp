// GLSL has no transcendental function on f64, and those on f32 may be off by thousands of units in the last place. So
// these reduce their argument exactly, and then sum a Taylor series, or for exp of an f32 ask the device.
#include "emit/glsl_library.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

namespace upsweep::glsl {
namespace {

// In each of these texts, a blank line ends a function, and a function comes after those that it calls.

constexpr std::string_view plain_functions = R"(
i32 count_ones_u32(u32 x) { return bitCount(x); }

i32 count_ones_u64(u64 x) { return bitCount(u32(x)) + bitCount(u32(x >> 32)); }

i32 leading_zeros_u32(u32 x) { return 31 - findMSB(x); }

i32 leading_zeros_u64(u64 x) { return x >> 32 != 0 ? 31 - findMSB(u32(x >> 32)) : 63 - findMSB(u32(x)); }

i32 trailing_zeros_u32(u32 x) { return x != 0 ? findLSB(x) : 32; }

i32 trailing_zeros_u64(u64 x) { return u32(x) != 0 ? findLSB(u32(x)) : 32 + trailing_zeros_u32(u32(x >> 32)); }

u64 joined(uvec2 x) { return u64(x.x) | u64(x.y) << 32; }

u64 permute_nibbles(u64 table, u64 indices) {
  uvec2 result = uvec2(0), picks = unpack32(indices);
  [[unroll]] for (u32 shift = 0; shift < 32; shift += 4) {
    uvec2 places = (picks >> shift & 15) * 4;
    result |= (uvec2(u32(table >> places.x), u32(table >> places.y)) & 15) << shift;
  }
  return joined(result);
}

u64 shuffle_u64(u64 x, u32 lane) { return joined(subgroupShuffle(unpack32(x), lane)); }

u64 match_u32(u32 x) {
  u64 lanes = 0;
  for (u32 lane = 0; lane < subgroup_size; ++lane) lanes |= u64(subgroupShuffle(x, lane) == x) << lane;
  return lanes;
}

u64 match_u64(u64 x) { return match_u32(u32(x)) & match_u32(u32(x >> 32)); }

f32 from_bf16(u32 x) { return uintBitsToFloat(x << 16); }

u32 to_bf16(f32 x) {
  u32 bits = floatBitsToUint(x);
  return isnan(x) ? 0x7FC0u : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

f32 from_f16(u32 x) {
  u32 size = x & 0x7FFF, rebased = (size << 13) + (size < 0x7C00 ? 0x38000000 : 0x70000000);
  return uintBitsToFloat((x & 0x8000) << 16 | (size < 0x400 ? floatBitsToUint(f32(size) * exp2(-24.0)) : rebased));
}

u32 to_f16(f32 x) {
  u32 bits = floatBitsToUint(x), size = bits & 0x7FFFFFFF;
  u32 normal = min((size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13, 0x7C00);
  return isnan(x) ? 0x7E00u : bits >> 16 & 0x8000 | (size < 0x38800000 ? u32(roundEven(abs(x) * exp2(24.0))) : normal);
}

// The device's own exp2 is good to a few units near 0. Adding 1.5 * 2^23 rounds the power of two into the low bits.
precise f32 exp_by_device(f32 x) {
  f32 biased = clamp(fma(x, 1.44269504, 12583039.0), 12582913.0, 12583166.0), whole = biased - 12583039.0;
  f32 rest = fma(whole, 2.12194440e-4, fma(whole, -0.693359375, x));
  return exp2(rest * 1.44269504) * uintBitsToFloat(floatBitsToUint(biased) << 23);
}

layout(buffer_reference, buffer_reference_align = 8) coherent buffer Fault { u64 code, value; };
layout(buffer_reference, buffer_reference_align = 8) coherent buffer FaultRecord { u32 claimed; Fault host; };
void trap(u64 address, u64 code, u64 value) {
  FaultRecord record = FaultRecord(address);
  if (atomicLoad(record.claimed, gl_ScopeQueueFamily, 0, 0) != 0) return;
  if (atomicExchange(record.claimed, 1, gl_ScopeQueueFamily, 0, 0) != 0) return;
  record.host.value = value;
  record.host.code = code;
}

u64 high_product(u64 a, u64 b) {
  u64 a0 = u32(a), a1 = a >> 32, b0 = u32(b), b1 = b >> 32, middle = a1 * b0 + (a0 * b0 >> 32);
  return a1 * b1 + (middle >> 32) + (a0 * b1 + u32(middle) >> 32);
}

u64 by_reciprocal(u64 x, u64 reciprocal, u32 shift) {
  u64 high = high_product(x, reciprocal);
  return high + (x - high >> 1) >> shift;
}

// 64 bits of 2 / pi, of which the first is `place` + 1 places after the point.
u64 two_over_pi(i32 place) {
  const u64 words[] = {
      0x0000000000000000ul, 0xA2F9836E4E441529ul, 0xFC2757D1F534DDC0ul, 0xDB6295993C439041ul, 0xFE5163ABDEBBC561ul,
      0xB7246E3A424DD2E0ul, 0x06492EEA09D1921Cul, 0xFE1DEB1CB129A73Eul, 0xE88235F52EBB4484ul, 0xE99C7026B45F7E41ul,
      0x3991D639835339F4ul, 0x9C845F8BBDF9283Bul, 0x1FF897FFDE05980Ful, 0xEF2F118B5A0A6D1Ful, 0x6D367ECF27CB09B7ul,
      0x4F463F669E5FEA2Dul, 0x7527BAC7EBE5F17Bul, 0x3D0739F78A5292EAul, 0x6BFB5FB11F8D5D08ul, 0x56033046FC7B6BABul,
      0xF0CFBC209AF4361Dul};
  i32 word = (place + 64) / 64, bit = place & 63;
  return words[word] << bit | words[word + 1] >> 1 >> (63 - bit);
}
)";

constexpr std::string_view unsigned_functions = R"(
$ quotient_$($ a, $ b) { return b == 0 ? $(0) : a / b; }

$ remainder_$($ a, $ b) { return b == 0 ? $(0) : a % b; }
)";

constexpr std::string_view signed_functions = R"(
$ quotient_$($ a, $ b) { return b == 0 ? $(0) : b == -1 ? -a : a / b; }

$ remainder_$($ a, $ b) { return b == 0 ? $(0) : a - quotient_$(a, b) * b; }
)";

/// Subgroup arithmetic on 64 bits is a feature of its own, which shuffles make needless.
constexpr std::string_view subgroup_function = R"(
$ subgroup_NAME_$($ x) {
  for (u32 distance = 1; distance < subgroup_size; distance *= 2) {
    $ y = $(shuffle_u64(u64(x), gl_SubgroupInvocationID ^ distance));
    x = COMBINED;
  }
  return x;
}
)";

/// @ is the unsigned type of the float's width. LN2_HIGH has so few bits that its multiples are exact.
constexpr std::string_view float_functions = R"(
$ minimum_$($ a, $ b) { return isnan(a) || a < b || a == b && TO_BITS(a) >= SIGN ? a : b; }

$ maximum_$($ a, $ b) { return isnan(a) || a > b || a == b && TO_BITS(a) < SIGN ? a : b; }

$ with_sign_$($ size, $ x) { return FROM_BITS(TO_BITS(size) | TO_BITS(x) & SIGN); }

// lavapipe's own roundEven and trunc are wrong on f64.
precise $ rint_$($ x) {
  $ below = floor(abs(x)), above = abs(x) - below;
  return with_sign_$(above > 0.5 || above == 0.5 && floor(below * 0.5) != below * 0.5 ? below + 1 : below, x);
}

precise $ scaled_$($ x, i32 e) {
  return x * FROM_BITS(@((e >> 1) + BIAS) << MANTISSA) * FROM_BITS(@(e - (e >> 1) + BIAS) << MANTISSA);
}

// The size of a finite x that is not zero is the result times 2^(e - MANTISSA).
@ significand_$($ x, out i32 e) {
  @ size = TO_BITS(x) & ~SIGN, one = @(1) << MANTISSA;
  i32 shift = max(leading_zeros_@(size) - leading_zeros_@(one), 0);
  e = i32(size << shift >> MANTISSA) - shift - BIAS;
  return size << shift & one - 1 | one;
}

precise $ fmod_$($ a, $ b) {
  if (isnan(a) || isnan(b) || isinf(a) || b == 0) return NAN;
  if (abs(a) < abs(b)) return a;
  i32 high, low;
  @ left = significand_$(a, high), divisor = significand_$(b, low);
  for (; high > low; --high) left = (left < divisor ? left : left - divisor) << 1;
  return with_sign_$(scaled_$($(left < divisor ? left : left - divisor), low - MANTISSA), a);
}

// exp(x + low) is 2^k times one more than the result.
precise $ reduced_exp_$($ x, $ low, out i32 k) {
  $ whole = floor(x * $(1.4426950408889634lf) + 0.5), r = x - whole * LN2_HIGH - whole * LN2_LOW + low, sum = 1;
  k = i32(whole);
  [[unroll]] for (i32 n = TERMS; n > 2; --n) sum = 1 + sum * r * (1 / $(n));
  return r + r * r * sum * 0.5;
}

precise $ exp_of_sum_$($ x, $ low) {
  if (isnan(x)) return x;
  if (abs(x) > (BIAS + MANTISSA + 2) * LN2_HIGH) return x < 0 ? $(0) : INFINITY;
  i32 k;
  $ fraction = reduced_exp_$(x, low, k);
  return scaled_$(1 + fraction, k);
}

$ exp_$($ x) { return EXP; }

precise $ expm1_$($ x) {
  if (x == 0 || isnan(x)) return x;
  if (abs(x) > 40) return exp_$(x) - 1;
  i32 k;
  $ fraction = reduced_exp_$(x, 0, k), power = scaled_$(1, k);
  return power * fraction + (power - 1);
}

precise $ tanh_$($ x) {
  if (abs(x) < 1e-9 || isnan(x)) return x;
  $ t = expm1_$(2 * min(abs(x), 20));
  return with_sign_$($(exact(t) / exact(t + 2)), x);
}

// x is 2^e times one more than the result, which is as small as can be.
precise $ reduced_log_$($ x, out i32 e) {
  $ m = FROM_BITS(significand_$(x, e) + (@(BIAS - 1) << MANTISSA));
  e += i32(m > 1.4142135);
  return (m > 1.4142135 ? m * 0.5 : m) - 1;
}

// log((1 + s) / (1 - s)) is s times two more than the result.
precise $ log_series_$($ s) {
  $ sum = 0;
  [[unroll]] for (i32 n = TERMS - 2; n > 0; --n) sum = (sum + 2 / $(2 * n + 1)) * (s * s);
  return sum;
}

precise $ logarithm_$($ x, $ of_two, $ of_e) {
  if (isnan(x) || isinf(x) || x <= 0) return x == 0 ? -INFINITY : x < 0 ? NAN : x;
  i32 e;
  $ f = reduced_log_$(x, e), s = f / (2 + f);
  return e * of_two + (f - s * (f - log_series_$(s))) * of_e;
}

$ log_$($ x) { return logarithm_$(x, $(0.6931471805599453lf), 1); }

$ log2_$($ x) { return logarithm_$(x, 1, $(1.4426950408889634lf)); }

$ log10_$($ x) { return logarithm_$(x, $(0.3010299956639812lf), $(0.4342944819032518lf)); }

precise $ log1p_$($ x) {
  $ u = 1 + x;
  return u == 1 ? x : u > 0 && u < 1e18 ? log_$(u) - (u - 1 - x) / u : log_$(u);
}

// What a * b loses to rounding (Dekker, 1971).
precise $ product_error_$($ a, $ b) {
  $ a1 = FROM_BITS(TO_BITS(a) & ~@(0) << (MANTISSA / 2 + 1)), b1 = FROM_BITS(TO_BITS(b) & ~@(0) << (MANTISSA / 2 + 1));
  return a1 * b1 - a * b + a1 * (b - b1) + (a - a1) * b1 + (a - a1) * (b - b1);
}

// exp(y log(x)), with the logarithm as the sum of two floats.
precise $ pow_$($ x, $ y) {
  if (y == 0 || x == 1) return 1;
  if (isnan(x) || isnan(y)) return NAN;
  bool whole = y == floor(y), odd = whole && y * 0.5 != floor(y * 0.5);
  $ size = abs(x), signed = odd ? x : 1;
  if (size == 1 && whole) return signed;
  if (size == 0 || isinf(size) || isinf(y)) return with_sign_$(size < 1 == y < 0 ? INFINITY : 0, signed);
  if (x < 0 && !whole) return NAN;
  i32 e;
  $ f = reduced_log_$(size, e), d = 2 + f, s = f / d;
  $ s_low = (f - s * d - product_error_$(s, d) - s * (f - (d - 2))) / d;
  $ head = e * LN2_HIGH + 2 * s;
  $ tail = e * LN2_HIGH - head + 2 * s + (e * LN2_LOW + 2 * s_low * (1 + s * s) + s * log_series_$(s));
  $ high = head + tail, low = head - high + tail;
  return with_sign_$(exp_of_sum_$(y * high, product_error_$(y, high) + y * low), signed);
}

// sin(x + quarters * pi / 2). Only the bits of 2 / pi that matter multiply x (Payne and Hanek, 1983).
precise $ sine_$($ x, u32 quarters) {
  if (isnan(x) || isinf(x)) return NAN;
  $ r = x;
  if (abs(x) > 0.785) {
    i32 e;
    u64 m = significand_$(x, e), middle = two_over_pi(e - MANTISSA + 62);
    u64 low = m * middle + high_product(m, two_over_pi(e - MANTISSA + 126));
    u64 high = m * two_over_pi(e - MANTISSA - 2) + high_product(m, middle) + u64(low < m * middle);
    u32 turns = u32(high + (1ul << 61) >> 62);
    high = high << 2 | low >> 62, low <<= 2;
    bool past = high >> 63 != 0;
    r = ($(past ? ~high : high) + scaled_$($(past ? ~low : low), -64)) * scaled_$($(1.5707963267948966lf), -64);
    r = past != x < 0 ? -r : r;
    quarters += x < 0 ? -turns : turns;
  }
  bool odd = quarters % 2 == 0;
  $ sum = 1;
  [[unroll]] for (i32 n = TERMS + 5; n > 0; n -= 2) sum = 1 - sum * (r * r) * (odd ? 1 / $(n * n + n) : 1 / $(n * n - n));
  sum = !odd ? sum : abs(r) < 1e-9 ? r : sum * r;
  return quarters % 4 < 2 ? sum : -sum;
}
)";

using Replacements = std::vector<std::pair<std::string_view, std::string_view>>;

std::string replaced(std::string_view pattern, const Replacements& replacements) {
  std::string text(pattern);
  for (const auto& [from, to] : replacements) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);
  }
  return text;
}

std::string all_functions() {
  std::string text(plain_functions);
  for (const char* type : {"u32", "u64"}) text += replaced(unsigned_functions, {{"$", type}});
  for (const char* type : {"i32", "i64"}) text += replaced(signed_functions, {{"$", type}});
  const Replacements operators{{"add", "x + y"}, {"min", "min(x, y)"}, {"max", "max(x, y)"},
                               {"and", "x & y"}, {"or", "x | y"},      {"xor", "x ^ y"}};
  for (const auto& [name, combined] : operators) {
    for (const char* type : {"i64", "u64"})
      text += replaced(subgroup_function, {{"NAME", name}, {"COMBINED", combined}, {"$", type}});
  }
  const std::string on_floats = replaced(float_functions, {{"LN2_HIGH", "$(0.693359375)"},
                                                           {"LN2_LOW", "$(-2.1219444005469058e-4lf)"},
                                                           {"INFINITY", "FROM_BITS(@(2 * BIAS + 1) << MANTISSA)"},
                                                           {"NAN", "FROM_BITS(~SIGN)"},
                                                           {"SIGN", "~(~@(0) >> 1)"}});
  // clang-format off
  text += replaced(on_floats, {{"$", "f32"}, {"@", "u32"}, {"MANTISSA", "23"}, {"BIAS", "127"}, {"TERMS", "7"},
                               {"EXP", "exp_by_device(x)"}, {"FROM_BITS", "uintBitsToFloat"}, {"TO_BITS", "floatBitsToUint"}});
  text += replaced(on_floats, {{"$", "f64"}, {"@", "u64"}, {"MANTISSA", "52"}, {"BIAS", "1023"}, {"TERMS", "13"},
                               {"EXP", "exp_of_sum_f64(x, 0)"},
                               {"FROM_BITS", "uint64BitsToDouble"}, {"TO_BITS", "doubleBitsToUint64"}});
  // clang-format on
  return text;
}

struct Function {
  std::string call;  ///< Its name and an opening bracket.
  std::string text;
};

std::vector<Function> split(const std::string& text) {
  std::vector<Function> functions;
  for (std::size_t start = 0, end = 0; end < text.size() - 1; start = end + 1) {
    end = std::min(text.find("\n\n", start), text.size() - 1);
    const std::size_t line = text.rfind('\n', text.find(") {", start));
    const std::size_t bracket = text.find('(', line), name = text.rfind(' ', bracket) + 1;
    functions.push_back({text.substr(name, bracket + 1 - name), text.substr(start, end + 1 - start)});
  }
  return functions;
}

}  // namespace

std::string functions_for(const std::string& code) {
  static const auto& functions = *new std::vector(split(all_functions()));
  std::string needed;
  for (const auto& [call, text] : std::views::reverse(functions)) {
    if (code.find(call) != std::string::npos || needed.find(call) != std::string::npos) needed.insert(0, text);
  }
  return needed;
}

}  // namespace upsweep::glsl

#include "upsweep/base/half.hpp"

#include <bit>
#include <cmath>

namespace upsweep {
namespace {

/// Drops the low `shift` bits, rounding to nearest and ties to even.
std::uint32_t round_off(std::uint32_t bits, int shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

constexpr std::uint32_t exponent_gap = (127 - 15) << 23;

std::uint32_t float16_magnitude(float magnitude) {
  if (std::isnan(magnitude)) return 0x7E00;
  if (magnitude >= 65520.0F) return 0x7C00;
  if (magnitude < 0x1p-14F) return static_cast<std::uint32_t>(std::rint(magnitude * 0x1p24F));
  return round_off(std::bit_cast<std::uint32_t>(magnitude) - exponent_gap, 13);
}

}  // namespace

float16::float16(float value)
    : bits_(static_cast<std::uint16_t>((std::signbit(value) ? 0x8000U : 0U) | float16_magnitude(std::fabs(value)))) {}

float16::operator float() const {
  const std::uint32_t magnitude = bits_ & 0x7FFFU;
  const std::uint32_t widened = magnitude >= 0x7C00 ? magnitude << 13 | 0x7F800000 : (magnitude << 13) + exponent_gap;
  const float value = magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24F : std::bit_cast<float>(widened);
  return (bits_ & 0x8000) != 0 ? -value : value;
}

bfloat16::bfloat16(float value)
    : bits_(static_cast<std::uint16_t>(std::isnan(value) ? 0x7FC0
                                                         : round_off(std::bit_cast<std::uint32_t>(value), 16))) {}

bfloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits_} << 16); }

}  // namespace upsweep

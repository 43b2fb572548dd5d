// The two 16-bit float formats. They are for storage: arithmetic on them happens in float.
#pragma once

#include <cstdint>

namespace upsweep {

/// IEEE 754 binary16.
class float16 {
 public:
  float16() = default;
  explicit float16(float value);  ///< Rounds to nearest, ties to even.
  operator float() const;

 private:
  std::uint16_t bits_ = 0;
};

/// The upper half of a float.
class bfloat16 {
 public:
  bfloat16() = default;
  explicit bfloat16(float value);  ///< Rounds to nearest, ties to even.
  operator float() const;

 private:
  std::uint16_t bits_ = 0;
};

}  // namespace upsweep

#pragma once

#include <compare>
#include <span>
#include <string>
#include <string_view>

#include "base/scalars.hpp"

namespace upsweep {

/// 128 bits, so that equal hashes can stand for equal contents.
struct Hash {
  u64 low;
  u64 high;

  std::string hex() const;
  friend auto operator<=>(const Hash&, const Hash&) = default;
};

Hash hash_of(std::string_view bytes);
Hash hash_of(std::span<const u64> words);

}  // namespace upsweep

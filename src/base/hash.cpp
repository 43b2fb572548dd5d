#include "base/hash.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

namespace upsweep {

std::string Hash::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

Hash hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {.low = hash.low64, .high = hash.high64};
}

Hash hash_of(std::span<const u64> words) {
  return hash_of(std::string_view(reinterpret_cast<const char*>(words.data()), words.size_bytes()));
}

void Hasher::fold() {
  const Hash so_far = finish();
  words_[0] = so_far.low;
  words_[1] = so_far.high;
  count_ = 2;
}

}  // namespace upsweep

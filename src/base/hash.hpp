#pragma once

#include <array>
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

/// Hashes any number of words as they come, and allocates nothing.
class Hasher {
 public:
  template <class... Word>
  void add(Word... words) {
    (add_word(static_cast<u64>(words)), ...);
  }
  void add(const Hash& hash) { add(hash.low, hash.high); }

  Hash finish() const { return hash_of(std::span(words_).first(count_)); }
  bool empty() const { return count_ == 0; }
  void clear() { count_ = 0; }

 private:
  void add_word(u64 word) {
    if (count_ == words_.size()) fold();
    words_[count_++] = word;
  }
  /// Replaces the words so far by their hash.
  void fold();

  std::array<u64, 30> words_;  ///< xxHash has a quick path for up to so many.
  u32 count_ = 0;
};

}  // namespace upsweep

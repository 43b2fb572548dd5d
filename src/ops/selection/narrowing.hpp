// Radix selection within a group (Alabi and others, 2012). An item is a code and then a position, so no two tie. From
// the top digit down, the group counts the items that are still in doubt, and fixes one more digit of the one that it
// seeks.
//
// It may seek several at once, and those that agree so far share their counters. With weights, it counts those instead,
// as integers, so that no sum depends on the order of the atomics.
#pragma once

#include "ops/selection/shares.hpp"

namespace upsweep {

struct NarrowingShape {
  u32 words() const { return position_words + divide_up(code_bits, 32U); }
  u32 radix() const { return 1U << width; }
  /// With weights, one more has the highest digit that has occurred.
  u32 counters() const { return targets * radix() + (has_weights ? 1 : 0); }
  u32 buckets() const { return std::bit_floor(std::max(counters() / 4, 2U)); }
  Type sum_type() const { return has_weights || is_long ? Type::u64 : Type::u32; }
  /// A record of these says what is known of a target: its words, and how much is left to count before it.
  Layout known() const;

  u32 position_words;
  u32 code_bits;
  u32 width;  ///< A digit has so many bits.
  u32 targets = 1;
  bool has_weights = false;
  bool is_long = false;   ///< Whether a count may need more than 32 bits.
  bool may_stop = false;  ///< Whether any words will do that no later item is below. That takes a single target.
};

/// Every lane calls each of its methods, but for those that a Counter has.
class Narrowing {
 public:
  /// What is sought comes after weights of less than half this. So no weight or sum has to be greater.
  static constexpr u64 most_weight = u64{1} << 45;

  using Add = std::function<void(Value weight)>;
  /// If an item `exists` and is in doubt, this calls `body` with what counts it.
  using Counter = std::function<void(const Words& item, Value exists, const std::function<void(const Add&)>& body)>;

  /// Positions are below `length`.
  Narrowing(const NarrowingShape& shape, Value length);

  /// Target `number` is the first item at which the count, or the weight, is above `before(number)`. If weights never
  /// get there, it is the last.
  void start(const std::function<Value(Value number)>& before);
  void count(const std::function<void(const Counter&)>& items) const;
  /// A search that may stop does so once at most `slack` later items are not above what it has found.
  void fix_digit(Value slack = 0U);
  Value is_done() const { return left_ == 0; }
  Words found(Value number) const;

  // The groups of a line go on from each other through memory, where each has counters() of u64 from `first` on.
  void add_counts_to(const Buffer& counts, Value first) const;
  /// This leaves zeros there.
  void take_counts_from(const Buffer& counts, Value first) const;
  /// `known` has a record for each target of each line, and `left` a u32 for each line.
  void save(const Buffer& known, const Buffer& left, Value line) const;
  void resume(const Buffer& known, const Buffer& left, Value line);

 private:
  Digit digit() const;
  /// Gives the bits of each word that are decided while so many are `left`.
  Words decided(Value left) const;
  Value total(Value counter) const;
  void clear() const;
  void add(Value counter, Value weight) const;
  void fix_digit_of(Value number, Value following, Value slack) const;
  Value bucket_of(const Words& item, const Words& masks) const;
  void hash_targets(const Words& masks) const;
  /// Gives the first of the targets that agree with an item so far, or ~0.
  Value target_of(const Words& item, Value exists, const Words& masks) const;

  NarrowingShape shape_;
  Value position_bits_;
  Variable left_;  ///< So many of the lowest bits are undecided.
  Buffer low_;
  std::optional<Buffer> high_;  ///< A GPU's shared memory adds 32 bits at a time.
  Buffer known_;
  std::optional<Buffer> buckets_;  ///< Each has a bit for the targets whose decided digits hash to it.
};

}  // namespace upsweep

// The ways to select: by a filter, by a search, and by sorting.
#pragma once

#include "collective/records.hpp"
#include "ops/selection/shares.hpp"

namespace upsweep {

/// Gets a line, the number of one of its k results, and that element's position in the line if it exists.
using WriteBest = std::function<void(const Span& line, Value number, Value exists, Value position)>;

/// Finds the first `k` of each line in the key's order. That must be at most tuning::most_filtered().
Program filter_program(const SelectionJob& job, const Size& k, const WriteBest& write);

struct Sought {
  enum class Answer : u8 {
    codes,  ///< Just the words of each element's key.
    item,   ///< The words of SelectionJob::ranked().
    limit,  ///< Such words that are not below the element's, and below those of all that follow it.
  };

  Answer answer;
  u32 targets = 1;  ///< Only codes may be several.
  /// Gives how many elements come before a target, as a u64. With weights, it gives their weight at most, as an f64.
  std::function<Value(const Span& line, Value number)> before{};
  /// One lane calls this for each line. Nothing `exists` in an empty one, or past its end.
  std::function<void(const Span& line, Value exists, const std::function<Words(Value number)>& found)> finish{};
};

/// Finds the elements that a stable sort of each line would put at some places.
Program search_program(const SelectionJob& job, const Sought& sought);

/// Gives the position in its line of the element that comes after so many others, if that `exists`.
using PositionAt = std::function<Value(Value others, Value exists)>;
using PickSorted = std::function<void(const Span& line, Value number, const PositionAt&)>;

/// Sorts the positions of each line, and then calls `pick` for each of its `results`.
Program pick_from_sorted(const SelectionJob& job, const Size& results, const PickSorted& pick);

}  // namespace upsweep

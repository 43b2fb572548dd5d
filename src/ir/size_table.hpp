// All the sizes of a program as one straight list of steps. They share most of their terms, and walking each one's
// tree would take longer than a launch.
#pragma once

#include <map>
#include <tuple>

#include "base/scalars.hpp"
#include "upsweep/ir/size.hpp"

namespace upsweep {

enum class SizeKind : u8 { constant, parameter, add, sub, mul, div, ceil_div, minimum, maximum };

class SizeTable {
 public:
  /// A position among the results of evaluate().
  using Slot = u32;

  SizeTable() = default;
  explicit SizeTable(std::span<const Size> parameters)
      : parameters_(parameters.begin(), parameters.end()), constants_(parameters.size()) {}

  Slot add(const Size& size);
  /// With each parameter standing for the value at its position.
  void evaluate(std::span<const u64> values, std::vector<u64>& results) const;

 private:
  struct Step {
    SizeKind kind;
    Slot left;
    Slot right;
    Slot result;
  };

  std::vector<Size> parameters_;
  std::vector<u64> constants_;  ///< One for each slot; 0 where that holds something else.
  std::vector<Step> steps_;
  std::map<std::tuple<SizeKind, u64, u64>, Slot> slots_;
};

}  // namespace upsweep

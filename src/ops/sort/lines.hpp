// An axis as lines that lie one after another, whether or not it is the last.
#pragma once

#include "base/refuse.hpp"
#include "ops/segmented.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

inline void require_axis_or_offsets(const std::string& what, const Segments& segments) {
  if (is_segmented(segments) && (segments.keys || (segments.offsets && segments.row)))
    refuse(what + " is cut by an axis, or by offsets into single keys", "pass an axis, or offsets without a row.");
}

struct Lines {
  /// Without an axis, the input is one line.
  Lines(const Target& target, const Size& elements, const Segments& segments)
      : count(segments.axis ? segments.axis->outer * segments.row.value_or(1) : 1),
        length(segments.axis ? segments.axis->length : elements),
        row(segments.row),
        index_type(tuning::count_type(target, elements)) {
    if (!segments.axis) return;
    requirements = {{"the input of an operation along an axis", count * length, elements},
                    {"the shape of an axis", elements, count * length}};
  }

  /// The line of the element at `index`, and its position there, if lines are `each` long.
  std::pair<Value, Value> split(Value index, const Size& each) const {
    index = index.as(index_type);
    if (count.facts().most == 1) return {Value(0).as(index_type), index};
    const Value line = quotient(index, each);
    return {line, index - line * narrow(each)};
  }

  /// Where that element lies in the row-major array.
  Value place(Value line, Value position) const {
    if (!row) return line * narrow(length) + position;
    const Value outer = quotient(line, *row);
    return (outer * narrow(length) + position - outer) * narrow(*row) + line;
  }
  Value place(Value index) const {
    const auto [line, position] = split(index, length);
    return place(line, position);
  }

  Value narrow(const Size& size) const { return Value(size).as(index_type); }

  Size count;
  Size length;
  std::optional<Size> row;
  Type index_type;
  std::vector<ir::Requirement> requirements;
};

}  // namespace upsweep

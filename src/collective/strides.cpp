// A view finds a place by dividing a position into coordinates. A GPU's lane does so once for a whole run, and a core
// once for a whole line, after which the vectoriser sees evenly spaced addresses.
#include "upsweep/collective/strides.hpp"

#include <numeric>

#include "base/scalars.hpp"
#include "upsweep/dsl/math.hpp"

namespace upsweep {

Value quotient(Value dividend, const Size& divisor) {
  const auto [most, multiple_of] = divisor.facts();
  if (most == multiple_of) return dividend / Value(most).as(dividend.type());
  if (dividend.type() != Type::u32) return dividend / Value(divisor);
  // The reciprocal has 63 bits after the point, which makes it exact (Lemire, Kaser and Kurz, 2019).
  const Value reciprocal = Size(u64{1} << 63) / divisor + 1, wide = cast<u64>(dividend);
  const Value low = cast<u64>(cast<u32>(reciprocal)) * wide, high = (reciprocal >> 32) * wide;
  return cast<u32>((high + (low >> 32)) >> 31);
}

Cell cell_of(Value position, u32 offset, const Size& width, Type index_type, const RunOptions& options) {
  if (options.cell != nullptr && options.cell->width.same_as(width))
    return {width, options.cell->row.as(index_type),
            options.cell->column.as(options.anchor ? Type::u64 : index_type) + offset};
  // The vectoriser can follow a column that it knows not to wrap.
  const Value own = position.as(options.anchor ? Type::u64 : index_type) + offset;
  const Value row = quotient(options.anchor.value_or(own).as(index_type), width);
  return {width, row, own - row * Value(width).as(own.type())};
}

void Geometry::include(const Geometry& other) {
  for (const Line& line : other.lines) {
    const auto is_same = [&](const Line& own) { return own.length.same_as(line.length); };
    if (std::ranges::none_of(lines, is_same)) lines.push_back(line);
  }
  if (!transposition) transposition = other.transposition;
  is_gathered = is_gathered || other.is_gathered;
}

Value Geometry::left_in_line(Value index) const {
  Value left = ~u64{0};
  for (const auto& [length, type] : lines)
    left = minimum(left, (cast<u64>(quotient(index.as(type), length)) + 1) * Value(length) - index);
  return left;
}

Geometry Strides::geometry() const {
  Geometry result;
  if (axes.size() > 1) result.lines = {{axes.back().length, index_type}};
  if (!known.nearest) return result;
  Size inner = 1;
  for (const Axis& axis : std::span(axes).subspan(*known.nearest + 1)) inner = inner * axis.length;
  result.transposition = {axes[*known.nearest].length, inner};
  return result;
}

u32 Strides::piece_length(u32 count, const RunOptions& options) const {
  if (!options.aligned && options.step != nullptr && spacing != Spacing::uneven) return count;
  return options.aligned ? std::gcd(count, known.run) : 1;
}

Value Strides::advanced(Value place, Value count) const {
  if (known.last == StrideClass::Last::zero) return place;
  return place + (known.last == StrideClass::Last::unit ? count : count * Value(axes.back().stride).as(place.type()));
}

Value Strides::place_of(Value position, u32 offset, const RunOptions& options) const {
  const auto narrow = [&](const Size& number) { return Value(number).as(index_type); };
  if (axes.size() == 1) return advanced(first, position + offset);
  if (const LineStep* step = spacing != Spacing::uneven ? options.step : nullptr) {
    // These two do not change along the line, so a compiler takes them out of the loop that walks it. Where the
    // spacing is zero, it takes the load out too.
    const Value start = place_of(step->first, offset, {}), next = place_of(step->first + step->pitch, offset, {});
    const Value place = spacing == Spacing::zero ? start : start + step->steps.as(index_type) * (next - start);
    return step->across ? advanced(cast<u64>(place), *step->across) : place;
  }
  const Cell last = cell_of(position, offset, axes.back().length, index_type, options);
  Value rest = last.row, place = narrow(first);
  for (std::size_t axis = axes.size() - 1; axis-- > 0;) {
    const Cell cell = axis > 0 ? cell_of(rest, 0, axes[axis].length, index_type, {}) : Cell{0, rest, rest};
    place += cell.column * narrow(axes[axis].stride);
    rest = cell.row;
  }
  return advanced(place.as(last.column.type()), last.column);
}

}  // namespace upsweep

#include "ops/segmentation.hpp"

#include "base/refuse.hpp"
#include "dsl/trace.hpp"
#include "ops/segmented.hpp"
#include "ops/tuning.hpp"

namespace upsweep {
namespace {

/// `source` up to its capacity, with `filler` past a length that only the device knows.
Source padded(const Source& source, const Supplier& filler) {
  if (!source.has_device_length()) return source;
  const auto element = [=](Value index) { return source.at_or(index < source.length(), index, filler()); };
  return Source::generate(source.capacity(), element);
}

}  // namespace

void require_one_cut_at_most(bool axis, bool offsets, bool keys) {
  if (offsets && (axis || keys))
    refuse("offsets and an axis or keys exclude each other", "pass just one, or an axis with keys.");
}

bool is_segmented(const Segments& segments) {
  require_one_cut_at_most(segments.axis.has_value(), segments.offsets.has_value(), segments.keys.has_value());
  if (segments.row && !segments.axis && !segments.offsets)
    refuse("rows of several elements need offsets", "pass offsets, or an axis alone.");
  return segments.axis || segments.offsets || segments.keys;
}

Segmentation::Segmentation(const Target& target, const Source& source, const Segments& segments, const Monoid& op)
    : items(op.admit(source)),
      row(segments.row),
      count(segments.offsets ? segments.offsets->capacity() - 1 : segments.axis.value().outer),
      index_type(tuning::count_type(target, maximum(source.capacity(), count))) {
  if (segments.axis) {
    length = segments.axis->length;
    items = padded(items, [op] { return op.identity(); });
    offset_ = [each = *length](Value segment) { return segment * Value(each).as(segment.type()); };
    const Size elements = count * *length * columns();
    prelude.requirements = {{"the input of an operation along an axis", elements, source.capacity()},
                            {"the shape of an axis", source.capacity(), elements}};
    return;
  }
  const Source& offsets = *segments.offsets;
  require_integers(offsets.types(), "offsets");
  // The segments past the last offset are empty.
  given_ = padded(offsets, [=] { return offsets.at_or(offsets.length() > 0, offsets.length() - 1, Value(0)); });
  prelude.requirements = {{"the list of offsets", 1, given_->capacity()}};
  if (row && source.has_device_length()) {
    items = items.limited_to([source, width = *row] { return source.length() - source.length() % Value(width); });
  } else if (row) {
    prelude.requirements.push_back({"a whole number of rows", source.capacity(), source.capacity() / *row * *row});
  }
  // Either way, a negative offset lands past the end.
  const Type wide = size_of(given_->types()[0]) == 8 ? Type::u64 : index_type;
  offset_ = [*this, wide](Value segment) { return minimum(given_->at(segment)[0].as(wide), rows()).as(index_type); };
}

Value Segmentation::is_bad(Value earlier, Value later) const {
  const Value begin = given_->at(earlier)[0], end = given_->at(later)[0];
  return begin < 0 || end < begin || cast<u64>(end) > Value(items.capacity() / columns());
}

void Segmentation::check(Value earlier, Value later) const {
  if (!given_) return;
  if_(is_bad(earlier, later), [&] {
    const Value begin = given_->at(earlier)[0], end = given_->at(later)[0];
    const std::string fix =
        "\nFix: pass offsets that never fall, from 0 or more up to the number of items, which are rows if it has "
        "several axes.";
    trap_if(minimum(begin, end) < 0, "the offset {} is negative" + fix, minimum(begin, end));
    trap_if(end < begin, "the offset at position {} is below the one before it" + fix, later);
    trap("the offset {} is past the end of the input" + fix, end);
  });
}

void Segmentation::check_ahead(const Target& target) {
  if (!given_) return;
  const Buffer any_bad = Buffer::scratch("any_bad_offset", layout_of<bool>(), 1);
  const Monoid first(Op::min, {index_type});
  const auto before = [](Value position) { return maximum(position, 1U) - 1; };
  const Source bad_positions = Source::generate(given_->capacity(), [&](Value position) {
    return where(is_bad(before(position), position), Record(position).as(first.types()), first.identity());
  });
  const Sink report = Sink(any_bad).after(1, [&](const Record& position) {
    const Value found = position[0] != first.identity()[0];
    if_(found, [&] { check(before(position[0]), position[0]); });
    return Record(found);
  });
  prelude = fuse({prelude, reduce_program(target, bad_positions, report, first)});
  offset_ = [*this, any_bad](Value segment) { return where(any_bad.load(0), 0U, offset(segment)); };
  given_.reset();
}

void Segmentation::reverse() {
  if (!length) offset_ = [*this](Value segment) { return rows() - offset(Value(count) - segment); };
  items = items.reversed();
}

void Segmentation::cover_all() {
  offset_ = [*this](Value segment) {
    const Value inner = offset(minimum(maximum(segment, 1U) - 1, Value(count)));
    return where(segment == 0, 0U, where(segment > Value(count) + 1, rows(), inner));
  };
  count = count + 2;
}

}  // namespace upsweep

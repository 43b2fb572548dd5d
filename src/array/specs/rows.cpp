#include "array/specs/rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "array/specs/rules.hpp"
#include "base/refuse.hpp"
#include "ops/tuning.hpp"

namespace upsweep::detail {
namespace {

void pass_rows(const Call& call, Inference& inference, const Node& rows) {
  const std::size_t row = row_of(rows->shape, "the input");
  if (row == 1) return;
  for (const Node& output : call.outputs) {
    if (output && output->is_fresh() && !call.spec->ends_at_count() && has_count(call))
      refuse("the count of this input would not be that of the rows' elements", "pass outputs of your own.");
  }
  if (rows->count != nullptr)
    refuse("rows cannot end at a count of their elements", "take() what has one element for each row instead.");
  inference.pass(Dimension::moved_rows, rows->shape[0], {tuning::length_class(call.device->target(), rows->shape[0])});
  inference.pass(Dimension::moved_row, row, SizeFacts{.multiple_of = tuning::line_run(row, rows->layout->size)});
}

}  // namespace

bool infer_rows(Call& call, Inference& inference, Role per_row, std::string_view name) {
  if (!call.keywords.axis) return false;
  const Node &x = call[Role::x], &each = call[per_row];
  const int axis = *call.keywords.axis;
  const std::size_t rows = Axis(x->shape, axis).length();
  if (axis != 0 && axis != -std::ssize(x->shape)) {
    refuse(fmt::format("{} moves rows along the first axis, not along axis {}", call.spec->name, axis),
           "pass a transposed view in which that axis comes first.");
  }
  if (each->kind == Kind::function && x->size != rows)
    refuse("a predicate sees single elements, not rows", "pass a mask with one element for each row.");
  if (each->kind != Kind::function && each->shape != Shape{rows}) {
    refuse(
        fmt::format("the input has the shape {}, and its {} {}", shape_text(x->shape), name, shape_text(each->shape)),
        "pass one for each row.");
  }
  pass_rows(call, inference, x);
  return true;
}

bool infer_rows_of_values(const Call& call, Inference& inference) {
  const Node &keys = call[Role::x], &values = call[Role::values];
  const bool are_rows = values && keys->shape.size() == 1 && values->shape.size() > 1 &&
                        values->shape[0] == keys->size && row_of(values->shape, "the values") != 1;
  are_rows ? pass_rows(call, inference, values) : require_one_each(call, Role::values, "values");
  return are_rows;
}

Sink with_copy(const Sink& count, const Buffer& copy) {
  return Sink::unzip({count, copy}).after(1, [](const Record& number) { return Record{number[0], number[0]}; });
}

Program moving_items(const Lowered& call, Role role, const Sink& sink, const Source& room, const MoveItems& move) {
  const std::optional<Size>& rows = call.sizes[Dimension::moved_rows];
  if (!rows) return move(call[role], sink);
  const Type type = tuning::count_type(call.target, *rows);
  const Source positions = Source::generate(*rows, [type](Value index) { return Record(index.as(type)); });
  if (sink.stored_types().empty()) return move(positions, Sink::discard());
  const Buffer moved = Buffer::scratch("moved_rows", Layout::of({type}), room.capacity());
  return fuse({move(positions, moved), gather_program(call.target, call[role], Source(moved).limited_to(room), sink,
                                                      {.row = call.sizes[Dimension::moved_row]})});
}

Program moving_counted_items(const Lowered& call, const Size& most, const MoveCounted& move) {
  const std::optional<Size>& row = call.sizes[Dimension::moved_row];
  if (!row) return move(call[Role::x], call.sinks[0], call.sinks[1]);
  const Buffer count = Buffer::scratch("row_count", layout_of<i64>(), 1);
  const Source room = Source::generate(minimum(most, call.sinks[0].capacity() / *row), [](Value) { return Record(); });
  return moving_items(call, Role::x, call.sinks[0], room.take(count), [&](const Source& items, const Sink& moved) {
    return move(items, moved, with_copy(call.sinks[1], count));
  });
}

}  // namespace upsweep::detail

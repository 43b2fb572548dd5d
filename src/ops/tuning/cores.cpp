// The vectors of a serial target, and how its work is cut into tasks.
#include "ops/tuning/rules.hpp"

namespace upsweep::tuning {

u32 vector_width(const Target& target, u32 bytes) {
  return std::bit_floor(
      std::clamp(std::min(table::core_vector_bytes, target.cache_bytes / 16) / bytes, 1U, table::most_vector_width));
}

namespace {

u32 widest_field(const Types& types) { return size_of(std::ranges::max(types, {}, size_of)); }

Work work_of(const Monoid& op) {
  const auto operand = [&](Value k) {
    Record record;
    for (const Type type : op.types()) record.push_back((k ^ 1U).as(type));
    return record;
  };
  Work work = upsweep::work_of([&](Value k) { op(operand(k), operand(k)); });
  work.operations -= upsweep::work_of([&](Value k) { operand(k), operand(k); }).operations;
  return work;
}

/// The fields of a wide record must share the registers.
u32 operator_width(const Target& target, const Monoid& op) {
  const Work work = work_of(op);
  if (work.serial > 0 || work.operations > table::heaviest_vector_operator) return 1;
  return vector_width(target, widest_field(op.types()) * (op.types().size() > 2 ? 2 : 1));
}

}  // namespace

bool is_light(const Monoid& op) { return work_of(op).operations <= table::light_operator; }

Steps pairwise_steps(const Target& target, const Monoid& op) {
  const u32 width = operator_width(target, op);
  return {width, is_light(op) ? std::clamp(table::ordered_step / width, 4U, 8U) : 2};
}

Steps reduce_steps(const Target& target, const Source& source, const Monoid& op) {
  if (op.picks) return {vector_width(target, size_of(op.types()[0])), table::reduce_vectors, 1, table::picking_block};
  const Monoid narrow = BlockReduction(source, op).op;
  const u32 totals = is_light(narrow) ? std::bit_floor(std::max<u32>(table::reduce_vectors / op.types().size(), 1)) : 1;
  return {.width = operator_width(target, narrow),
          .vectors = op.commutative() ? totals : pairwise_steps(target, op).vectors,
          .block = op.rounds() ? table::rounding_block : table::exact_block};
}

Steps flat_reduce_steps(const Target& target, const Source& source, const Monoid& op) {
  Steps steps = reduce_steps(target, source, op);
  // A core keeps more cache lines on their way from memory when it reads several places at once.
  const u64 most = source.capacity().facts().most;
  if (op.commutative()) {
    if (most > cached_limit(target)) steps.streams = steps.vectors;
  } else if (most > medium_limit(target) && is_light(op)) {
    steps.streams = table::ordered_streams;
    steps.vectors *= steps.streams;
  }
  return steps;
}

Steps scan_steps(const Target& target, const Monoid& op) {
  return {.width = operator_width(target, op),
          .vectors = is_light(op) ? 1U : 2U,
          .block = op.rounds() ? table::rounding_block : table::exact_block};
}

u32 longest_scanned_side_by_side(const Target& target, const Monoid& op) {
  // Less than a step would be left to scalars, and a scan within a vector applies the operator several times over.
  const Steps steps = scan_steps(target, op);
  const bool is_dear = steps.width > 1 && work_of(op).operations > table::dear_field * op.types().size();
  return is_dear ? table::dear_scan_side_by_side : steps.size() - 1;
}

CoreWalk core_walk(const Target& target, const Monoid& scan, const Monoid& reduce, const Size& lines,
                   const Size& groups) {
  const u32 widest = std::min(operator_width(target, scan), operator_width(target, reduce));
  const u64 group_bytes = lines.facts().most * 2 * register_bytes_of(scan.types());
  const auto most_strip =
      static_cast<u32>(std::clamp<u64>(target.cache_bytes / 32 / group_bytes, 1, table::core_strip));
  // There are more lines than half of `all`.
  const auto all = static_cast<u32>(std::bit_ceil(lines.facts().most));
  return {std::min(widest, lines.facts().multiple_of == all ? all : all / 2),
          maximum(minimum(groups / (table::tasks_per_core * target.processors), most_strip), 1), most_strip};
}

CoreColumns core_columns(const Target& target, const Monoid& op, const AxisSizes& axis, const Size& row,
                         const Size& size) {
  const u32 most = std::max(target.cache_bytes / 32 / register_bytes_of(op.types()), table::core_columns);
  // Narrower strips reach more cores, but stream less well.
  const Size strips = maximum(ceil_div(target.processors, axis.outer), ceil_div(row, most));
  const Size columns = minimum(ceil_div(ceil_div(row, strips), table::core_columns) * table::core_columns, most);
  return {operator_width(target, op),
          most,
          columns,
          ceil_div(target.cache_bytes / 16, maximum(axis.length, 1) * minimum(columns, row)),
          ceil_div(table::core_prefetched, minimum(columns, row)),
          size.facts().most > medium_limit(target) ? Cache::streaming : Cache::normal};
}

std::vector<u32> row_vectors(const Target& target, const Size& row, const Monoid& op, u32 columns) {
  // Two vectors at once share the work of finding a row.
  const u32 together = is_light(op) ? 2 : 1;
  std::vector widths{std::min({operator_width(target, op) * together, columns, table::most_vector_width})};
  // Each width is another copy of the code, and so is the last vector of a row that is no multiple of the least.
  const u32 ratio = row.facts().multiple_of % table::short_vector == 0 ? 2 : 4;
  while (widths.back() > table::short_vector) widths.push_back(std::max(widths.back() / ratio, table::short_vector));
  return widths;
}

Type flag_type(const Target& target, const Monoid& op) {
  return target.serial ? integer_type(std::max(widest_field(op.types()), 4U)) : Type::boolean;
}

Packing packing(const Target& target, const Types& types) {
  const u32 width = vector_width(target, std::clamp(widest_field(types), 2U, 4U));
  const u32 bytes = std::min(table::packed_bytes, target.cache_bytes / 4);
  return {width, round_up(divide_up(bytes + 1, unpadded_bytes(types, 2)), 2 * width)};
}

u32 search_width(const Target& target) { return target.serial ? vector_width(target, 1) : 1; }

u32 element_width(const Target& target, const Work& work) {
  const bool gains = work.serial * table::serial_share <= work.operations;
  return gains ? vector_width(target, std::min(work.widest, 4U)) : 1;
}

Size task_length(const Target& target, const Size& length, const Work& work, u32 width) {
  // An instruction on a vector does the work of about one for each 16 bytes.
  const u32 in_step = (work.operations - work.serial) * (width == 1 ? 16 : work.widest);
  const u32 least =
      std::min(table::task_operations, target.cache_bytes) * 16 / std::max(work.serial * 16 + in_step, 1U) + 1;
  const Size even = minimum(length / (table::tasks_per_core * target.processors), target.cache_bytes);
  return ceil_div(maximum(even, least), table::cache_line_bytes) * table::cache_line_bytes;
}

}  // namespace upsweep::tuning

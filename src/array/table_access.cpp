#include "array/table_access.hpp"

#include "ops/atomics.hpp"
#include "ops/tuning.hpp"
#include "upsweep/dsl/table.hpp"

namespace upsweep::detail {
namespace {

Record load_from(const BoundTable& table, Value position) {
  const Source& elements = table.elements;
  if (table.is_scalar) return elements.at(0);
  Record zero = zeros(elements.types());
  if (table.is_empty) return zero;
  const Value is_inside = position < elements.length();
  const std::optional<Buffer>& buffer = elements.buffer();
  // Where nothing is lost by reading the first element instead, a branch would only keep loads from overlapping.
  const bool is_harmless = buffer && buffer->id()->access == ir::Access::read_only && !elements.has_device_length();
  if (!is_harmless) return elements.at_or(is_inside, position, zero);
  return where(is_inside, elements.at(where(is_inside, position, u64{0})), zero);
}

Value apply_atomic(Atomic kind, const Buffer& buffer, std::span<const Value> operands, AtomicOptions options) {
  const Value position = operands[0], value = operands[1];
  if (kind == Atomic::exchange) return buffer.atomic_exchange(position, value, options);
  if (kind == Atomic::compare_exchange) return buffer.atomic_cas(position, operands[2], value, options);
  return combine_atomically(static_cast<Op>(kind), value.type(), buffer, position, value, options);
}

}  // namespace

Record BoundFunction::operator()(const Record& arguments) const {
  // Only a function that reads what it also stores can tell whether its atomics order those, and ordering is slow.
  const auto is_read_back = [](const ir::Function::Table& table) { return table.is_stored && table.reads > 0; };
  const AtomicOptions options{std::ranges::any_of(function.tables, is_read_back) ? Order::acquire_release
                                                                                 : Order::relaxed};

  const auto access = [&](const ir::Instruction& instruction, std::span<const Value> operands) -> Record {
    const BoundTable& table = tables.at(instruction.buffer);
    if (instruction.opcode == ir::Opcode::table_load) return load_from(table, operands[0]);
    if (instruction.opcode == ir::Opcode::table_extent)
      return table.extents.empty() ? table.elements.length() : Value(table.extents.at(instruction.immediate));
    const Buffer& buffer = table.elements.buffer().value();
    const Value is_inside = operands[0] < table.elements.length();
    if (instruction.opcode == ir::Opcode::table_store) {
      if_(is_inside, [&] { buffer.store(operands[0], Record(operands.begin() + 1, operands.end())); });
      return {};
    }
    Variable before(Value::from_bits(instruction.type, 0));
    if_(is_inside,
        [&] { before = apply_atomic(static_cast<Atomic>(instruction.immediate), buffer, operands, options); });
    return before.get();
  };
  return inline_function(function, arguments, access);
}

u32 BoundFunction::bytes_read(const Target& target) const {
  u32 bytes = 0;
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const Source& elements = tables[i].elements;
    const bool stays_in_cache = elements.capacity().facts().most <= tuning::length_class(target, 0);
    if (!stays_in_cache) bytes += function.tables[i].reads * elements.scattered_cost();
  }
  return bytes;
}

}  // namespace upsweep::detail

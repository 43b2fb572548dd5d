#include "upsweep/dsl/table.hpp"

#include <fmt/format.h>

#include <cstring>

#include "base/refuse.hpp"
#include "dsl/trace.hpp"
#include "upsweep/base/pool.hpp"

namespace upsweep::detail {
namespace {

/// Constants are hashed in every call, and a GPU's compiler reads them as text.
constexpr std::size_t most_constant_words = 1 << 16;

ir::Instruction on_table(ir::Opcode opcode, u32 table, Type type, u64 immediate) {
  return {.opcode = opcode, .type = type, .immediate = immediate, .buffer = static_cast<u16>(table)};
}

u32 words_of(Type type) { return divide_up(size_of(type), 4U); }

}  // namespace

Value table_position(std::span<const Value> indices, std::span<const Value> extents) {
  for (const Value index : indices) {
    if (!is_integer(index.type())) {
      throw Error(ErrorKind::type, fmt::format("a table is indexed with {}", name_of(index.type())),
                  "cast the index to an integer.");
    }
  }
  // A negative index lands past any end.
  if (indices.size() == 1) return cast<u64>(indices[0]);
  Value position = u64{0}, is_inside = true;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    position = position * extents[axis] + cast<u64>(indices[axis]);
    is_inside = is_inside && cast<u64>(indices[axis]) < extents[axis];
  }
  return where(is_inside, position, ~u64{0});
}

Value table_extent(u32 table, std::size_t axis) {
  return emit(on_table(ir::Opcode::table_extent, table, Type::u64, axis));
}

void table_load(u32 table, Value position, const Types& types, std::span<Value> fields) {
  for (std::size_t i = 0; i < types.size(); ++i)
    fields[i] = emit(on_table(ir::Opcode::table_load, table, types[i], i), {position});
}

void table_store(u32 table, Value position, std::span<const Value> fields) {
  PooledVector<Value> operands{position};
  operands.insert(operands.end(), fields.begin(), fields.end());
  Trace::current().append(on_table(ir::Opcode::table_store, table, Type::boolean, 0), operands);
}

Value table_atomic(u32 table, Value position, Atomic kind, Value value, Value expected) {
  const Type type = value.type();
  if (size_of(type) < 4) {
    throw Error(ErrorKind::type, fmt::format("atomic was given a table of {}", name_of(type)),
                "use elements of 32 or 64 bits.");
  }
  if (kind < Atomic::exchange)
    identity_bits(static_cast<Op>(kind), type);  // It throws if the type has no such operator.
  return emit(on_table(ir::Opcode::table_atomic, table, type, static_cast<u64>(kind)), {position, value, expected});
}

void constant_table_load(const void* elements, std::size_t size, const Layout& layout, Value position,
                         std::span<Value> fields) {
  u32 width = 0;
  for (const Type type : layout.types) width += words_of(type);
  if (size > most_constant_words / width) {
    refuse(fmt::format("a table on the host has {} elements, and at most {} are compiled in", size,
                       most_constant_words / width),
           "put them in an Array, and pass table(array).");
  }
  // An element of zeros follows the others, and stands for all that are outside.
  PooledVector<u32> words((size + 1) * width);
  u32* next = words.data();
  for (std::size_t i = 0; i < size; ++i) {
    const std::byte* element = static_cast<const std::byte*>(elements) + i * layout.size;
    for (std::size_t field = 0; field < fields.size(); next += words_of(layout.types[field++]))
      std::memcpy(next, element + layout.offsets[field], size_of(layout.types[field]));
  }

  const u64 start = Trace::current().add_constants(words);
  const Value first = cast<u32>(minimum(position, u64{size})) * width;
  u32 offset = 0;
  const auto next_word = [&] {
    return emit({.opcode = ir::Opcode::constant_word, .type = Type::u32, .immediate = start}, {first + offset++});
  };
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const Type type = layout.types[field];
    Value bits = next_word();
    if (words_of(type) == 2) bits = cast<u64>(next_word()) << 32 | bits;
    fields[field] = type == Type::boolean ? bits.as(type) : bits.as(integer_type(size_of(type))).bits_as(type);
  }
}

}  // namespace upsweep::detail

// The instructions behind the tables of lambdas. Nothing here is for users.
#pragma once

#include <span>

#include "upsweep/base/layout.hpp"
#include "upsweep/dsl/value.hpp"

namespace upsweep::detail {

/// What atomic() does to an element. The first are those of Op, in its order.
enum class Atomic : std::uint8_t {
  add,
  mul,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  logaddexp,
  exchange,
  compare_exchange
};

/// Gives the row-major position of an element, or one past any end if an index is outside its axis. A table of
/// one axis needs no extent here.
Value table_position(std::span<const Value> indices, std::span<const Value> extents);

// A `table` is a position among those of the lambda that is being traced.
Value table_extent(std::uint32_t table, std::size_t axis);
void table_load(std::uint32_t table, Value position, const Types& types, std::span<Value> fields);
void table_store(std::uint32_t table, Value position, std::span<const Value> fields);
Value table_atomic(std::uint32_t table, Value position, Atomic kind, Value value, Value expected);

/// Reads from `size` elements on the host, which are compiled in.
void constant_table_load(const void* elements, std::size_t size, const Layout& layout, Value position,
                         std::span<Value> fields);

}  // namespace upsweep::detail

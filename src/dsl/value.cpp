#include "upsweep/dsl/value.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/trace.hpp"

namespace upsweep {

using ir::Opcode;

Value::Value(const Size& size) {
  if (size.is_constant()) {
    *this = size.facts().most;
    return;
  }
  std::vector<Size>& arguments = detail::Trace::current().kernel().arguments;
  const auto found = std::ranges::find_if(arguments, [&](const Size& known) { return known.is_written_like(size); });
  const auto position = static_cast<u64>(found - arguments.begin());
  if (position == arguments.size()) arguments.push_back(size);
  *this = emit({.opcode = Opcode::argument, .type = Type::u64, .immediate = position});
}

Value Value::from_bits(Type type, u64 bits) {
  const u64 own_bits = type == Type::boolean ? u64{bits != 0} : bits & ~u64{0} >> (64 - 8 * size_of(type));
  return emit({.opcode = Opcode::constant, .type = type, .immediate = own_bits});
}

Value Value::as(Type type) const {
  if (type == type_) return *this;
  const bool through_f32 = (is_half(type) || is_half(type_)) && type != Type::f32;
  return emit({.opcode = Opcode::cast, .type = type}, {through_f32 ? as(Type::f32) : *this});
}

Value Value::bits_as(Type type) const {
  return type == type_ ? *this : emit({.opcode = Opcode::reinterpret, .type = type}, {*this});
}

Types Record::types() const {
  Types result;
  for (const Value field : *this) result.push_back(field.type());
  return result;
}

Record Record::as(const Types& wanted) const {
  if (wanted.size() != size()) {
    throw Error(ErrorKind::type, fmt::format("got {} where {} is needed", name_of(types()), name_of(wanted)),
                "give both the same number of fields.");
  }
  Record result;
  for (const Value field : *this) result.push_back(field.as(wanted[result.size()]));
  return result;
}

Parameter::operator Value() const {
  if (type_ == Type::boolean) return Value(bits_).as(type_);
  return Value(bits_).as(integer_type(size_of(type_))).bits_as(type_);
}

}  // namespace upsweep

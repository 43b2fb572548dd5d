#include "upsweep/collective/monoid.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dsl/trace.hpp"
#include "dsl/vector.hpp"

namespace upsweep {
namespace {

Value apply(Op op, Value a, Value b) {
  if (op == Op::logaddexp) return logaddexp(a, b);
  if (a.type() == Type::boolean && (op == Op::add || op == Op::max)) op = Op::bit_or;
  if (a.type() == Type::boolean && (op == Op::mul || op == Op::min)) op = Op::bit_and;
  return emit({.opcode = opcode_of(op), .type = a.type()}, {a, b});
}

Monoid::Combine field_by_field(Op op) {
  return [op](const Record& a, const Record& b) {
    Record result;
    for (std::size_t i = 0; i < a.size(); ++i) result.push_back(apply(op, a[i], b[i]));
    return result;
  };
}

std::vector<u64> identity_of(Op op, const Types& types) {
  std::vector<u64> bits;
  for (const Type type : types) bits.push_back(detail::identity_bits(op, type));
  return bits;
}

}  // namespace

Monoid::Monoid(Op op, const Types& types) : Monoid(field_by_field(op), types, identity_of(op, types), {true}) {
  built_in_ = op;
}

Monoid::Monoid(Combine combine, const Types& types, std::span<const u64> identity, MonoidOptions options)
    : combine_(std::move(combine)), commutative_(options.commutative) {
  if (types.empty() || identity.size() != types.size()) {
    throw Error(ErrorKind::type, fmt::format("an identity of {} fields for {}", identity.size(), name_of(types)),
                "give a monoid at least one field, and an identity for each.");
  }
  for (const Type type : types) {
    types_.push_back(is_half(type) ? Type::f32 : type);
    identity_.push_back(cast_bits(types_.back(), type, identity[identity_.size()]));
  }
}

Record Monoid::operator()(const Record& earlier, const Record& later) const {
  const u32 width = std::max(width_of(earlier), width_of(later));
  if (width == 1) return combine_(earlier.as(types_), later.as(types_)).as(types_);
  return vectorized(width, [&](Value k) { return (*this)(component(earlier, k), component(later, k)); });
}

Record Monoid::admit(Record element) const {
  const bool compares = (built_in_ == Op::min || built_in_ == Op::max) && element.size() == types_.size();
  for (std::size_t i = 0; compares && i < types_.size(); ++i) {
    const Type from = element[i].type(), to = types_[i];
    if (!is_integer(from) || !is_integer(to)) continue;
    const auto bound = [&](Op op) {
      return Value::from_bits(from, cast_bits(from, to, detail::identity_bits(op, to)));
    };
    if (largest_whole_number(to) < largest_whole_number(from)) element[i] = minimum(element[i], bound(Op::min));
    if (is_signed(from) && (!is_signed(to) || size_of(to) < size_of(from)))
      element[i] = maximum(element[i], bound(Op::max));
  }
  return element.as(types_);
}

Source Monoid::admit(const Source& elements) const {
  if (elements.types() == types_ || (built_in_ != Op::min && built_in_ != Op::max)) return elements.as(types_);
  return elements.map([*this](const Record& element) { return admit(element); });
}

bool Monoid::rounds() const {
  return !picks && built_in_ != Op::min && built_in_ != Op::max && std::ranges::any_of(types_, is_float);
}

Record Monoid::identity() const { return constants(types_, identity_); }

}  // namespace upsweep

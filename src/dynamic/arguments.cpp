#include "dynamic/arguments.hpp"

#include <fmt/format.h>

#include "base/refuse.hpp"

namespace upsweep::dynamic {

const Operand& input_of(const Request& request) { return request.operands[Role::x].value(); }
detail::Extent extent_of(const Operand& operand) { return {operand.size(), {}, {}}; }

bool fit_together(const Shape& a, const Shape& b) {
  return a.size() > 1 && b.size() > 1 ? a == b : size_of(a) == size_of(b);
}

void require_one_each(const Operand& x, const Operand& other, std::string_view role) {
  if (fit_together(x.shape, other.shape)) return;
  refuse(fmt::format("the input has the shape {}, and its {} {}", to_string(x.shape), role, to_string(other.shape)),
         "pass one for each element.");
}

void require_flat(const Operand& list, std::string_view role) {
  if (list.shape.size() != 1)
    refuse(fmt::format("the {} have the shape {}", role, to_string(list.shape)), "make them 1-D.");
}

std::size_t row_of(const Shape& shape, std::string_view whose) {
  if (shape.empty()) refuse(fmt::format("{} has no first axis", whose), "pass an array of at least one dimension.");
  return size_of(std::span(shape).subspan(1));
}

Shape with_first(Shape shape, const Shape& first) {
  shape.erase(shape.begin());
  shape.insert(shape.begin(), first.begin(), first.end());
  return shape;
}

Shape::iterator find_axis(Shape& shape, int axis) { return (axis < 0 ? shape.end() : shape.begin()) + axis; }

AnyInput hold(const Operand& operand) {
  return detail::make_view<char, false>(extent_of(operand), [&operand](detail::Call& call) { operand.describe(call); });
}

Cutting::Cutting(const Request& request) {
  const Operand& x = input_of(request);
  if (request.keywords.axis) axis.emplace(x.shape, *request.keywords.axis);
  if (const auto& given = request.operands[Role::keys]) require_one_each(x, *given, "keys"), keys = hold(*given);
  if (const auto& given = request.operands[Role::offsets]) {
    require_flat(*given, "offsets");
    offsets = hold(*given), row = row_of(x.shape, "the input");
  }
}

Accumulation::Accumulation(const Request& request, Types natural, std::size_t first)
    : keywords(request.keywords), op(keywords.op.value_or(Op::add)) {
  for (std::size_t i = 0; i < natural.size(); ++i) {
    Type& type = natural[i];
    if (keywords.monoid) {
      const Type own = keywords.monoid->combine.result->types.at(i);
      if (!is_half(type) || own != Type::f32) type = own;
    } else if (op == Op::add || op == Op::mul) {
      type = sum_type(type);
    } else if (op == Op::logaddexp && !is_float(type)) {
      type = Type::f64;
    }
  }
  results = result_types(request, natural, first);
  types = keywords.monoid ? keywords.monoid->combine.result->types : results;
  if (keywords.monoid) identity.emplace(keywords.monoid->identity, types, "the identity");
  if (!keywords.init.empty()) init.emplace(keywords.init, types, "init");
}

void Accumulation::describe(detail::Call& call) const {
  if (const std::optional<UserOperator>& monoid = keywords.monoid) {
    call.combine(monoid->combine, *identity, monoid->commutative);
  } else {
    call.combine(op, layout_for(types));
  }
  if (init) call.init(*init);
}

}  // namespace upsweep::dynamic

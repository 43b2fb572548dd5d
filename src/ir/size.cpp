#include "upsweep/ir/size.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/refuse.hpp"
#include "ir/size_table.hpp"
#include "upsweep/base/error.hpp"

namespace upsweep {

namespace {

[[gnu::always_inline]] inline u64 apply(SizeKind kind, u64 a, u64 b) {
  constexpr u64 largest = std::numeric_limits<u64>::max();
  switch (kind) {
    case SizeKind::add: return a > largest - b ? largest : a + b;
    case SizeKind::sub: return a - std::min(a, b);
    case SizeKind::mul: return saturating_product(a, b);
    case SizeKind::div: return b == 0 ? 0 : a / b;
    case SizeKind::ceil_div: return b == 0 ? 0 : divide_up(a, b);
    case SizeKind::minimum: return std::min(a, b);
    default: return std::max(a, b);
  }
}

/// Whether any number up to `most` stays as it is, with `constant` on its right.
bool changes_nothing(SizeKind kind, u64 most, u64 constant) {
  switch (kind) {
    case SizeKind::mul:
    case SizeKind::div:
    case SizeKind::ceil_div: return constant == 1;
    case SizeKind::minimum: return most <= constant;
    default: return constant == 0;
  }
}

u32 position_of(const Size& parameter, std::span<const Size> parameters) {
  for (u32 i = 0; i < parameters.size(); ++i) {
    if (parameter.same_as(parameters[i])) return i;
  }
  refuse(fmt::format("the parameter '{}' has no value", parameter.to_string()),
         "pass {parameter, value} among the arguments.");
}

}  // namespace

struct Size::Node {
  SizeKind kind;
  SizeFacts facts;
  std::string name;
  std::vector<Size> operands;

  static Size join(SizeKind kind, const Size& a, const Size& b) {
    const SizeFacts left = a.facts(), right = b.facts();
    // Each node that is left out is time saved in every run.
    if (b.is_constant() && changes_nothing(kind, left.most, right.most)) return a;
    if (b.is_constant() && kind == SizeKind::maximum && left.most <= right.most) return b;
    SizeFacts facts{.most = apply(kind, left.most, right.most)};
    const bool divides = kind == SizeKind::div || kind == SizeKind::ceil_div;
    if ((divides || kind == SizeKind::sub) && !b.is_constant()) facts.most = left.most;
    if ((a.is_constant() && b.is_constant()) || facts.most == 0) return facts.most;
    if (kind == SizeKind::mul) facts.multiple_of = std::max(left.multiple_of, right.multiple_of);
    if (kind != SizeKind::mul && !divides) facts.multiple_of = std::gcd(left.multiple_of, right.multiple_of);
    return Size(Node{.kind = kind, .facts = facts, .name = {}, .operands = {a, b}});
  }
};

Size::Size(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Size Size::from_constant(u64 constant) {
  const SizeFacts facts{.most = constant, .multiple_of = std::max<u64>(constant, 1)};
  return Size(Node{.kind = SizeKind::constant, .facts = facts, .name = {}, .operands = {}});
}

Size Size::parameter(std::string name, SizeFacts facts) {
  if (facts.multiple_of == 0) {
    refuse(fmt::format("the size '{}' is declared a multiple of 0", name), "use 1 if nothing is known.");
  }
  return Size(Node{.kind = SizeKind::parameter, .facts = facts, .name = std::move(name), .operands = {}});
}

Size operator+(const Size& a, const Size& b) { return Size::Node::join(SizeKind::add, a, b); }
Size operator-(const Size& a, const Size& b) { return Size::Node::join(SizeKind::sub, a, b); }
Size operator*(const Size& a, const Size& b) { return Size::Node::join(SizeKind::mul, a, b); }
Size operator/(const Size& a, const Size& b) { return Size::Node::join(SizeKind::div, a, b); }
Size ceil_div(const Size& a, const Size& b) { return Size::Node::join(SizeKind::ceil_div, a, b); }
Size minimum(const Size& a, const Size& b) { return Size::Node::join(SizeKind::minimum, a, b); }
Size maximum(const Size& a, const Size& b) { return Size::Node::join(SizeKind::maximum, a, b); }

SizeFacts Size::facts() const { return node_->facts; }

bool Size::is_constant() const { return node_->kind == SizeKind::constant; }

bool Size::is_written_like(const Size& other) const {
  if (same_as(other)) return true;
  return node_->kind == other.node_->kind && node_->kind != SizeKind::parameter && facts().most == other.facts().most &&
         std::ranges::equal(node_->operands, other.node_->operands, &Size::is_written_like);
}

std::string Size::to_string() const {
  if (is_constant()) return std::to_string(node_->facts.most);
  if (node_->kind == SizeKind::parameter) return node_->name;
  constexpr std::array spellings{"({} + {})",        "({} - {})",   "{} * {}",    "div({}, {})",
                                 "ceil_div({}, {})", "min({}, {})", "max({}, {})"};
  const auto* spelling = spellings[static_cast<std::size_t>(node_->kind) - static_cast<std::size_t>(SizeKind::add)];
  return fmt::format(fmt::runtime(spelling), node_->operands[0].to_string(), node_->operands[1].to_string());
}

void Size::collect_parameters(std::vector<Size>& parameters) const {
  for (const Size& operand : node_->operands) operand.collect_parameters(parameters);
  const auto is_this = [&](const Size& known) { return same_as(known); };
  if (node_->kind == SizeKind::parameter && std::ranges::none_of(parameters, is_this)) parameters.push_back(*this);
}

u64 Size::evaluate(std::span<const Size> parameters, std::span<const u64> values) const {
  if (is_constant()) return node_->facts.most;
  if (node_->kind == SizeKind::parameter) return values[position_of(*this, parameters)];
  return apply(node_->kind, node_->operands[0].evaluate(parameters, values),
               node_->operands[1].evaluate(parameters, values));
}

SizeTable::Slot SizeTable::add(const Size& size) {
  const auto& [kind, facts, name, operands] = *size.node_;
  if (kind == SizeKind::parameter) return position_of(size, parameters_);
  const u64 constant = size.is_constant() ? facts.most : 0;
  const Slot left = operands.empty() ? 0 : add(operands[0]), right = operands.empty() ? 0 : add(operands[1]);
  const auto [found, is_new] = slots_.try_emplace({kind, constant + left, right}, constants_.size());
  if (is_new) constants_.push_back(constant);
  if (is_new && !size.is_constant()) steps_.push_back({kind, left, right, found->second});
  return found->second;
}

void SizeTable::evaluate(std::span<const u64> values, std::vector<u64>& results) const {
  results = constants_;
  std::ranges::copy(values.first(parameters_.size()), results.begin());
  for (const auto& [kind, left, right, result] : steps_) results[result] = apply(kind, results[left], results[right]);
}

}  // namespace upsweep

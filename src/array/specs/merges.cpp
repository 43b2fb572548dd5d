// Merge, and the operations on sorted sets. Those take values too, by which Python finds their gradients.
#include <fmt/format.h>

#include "array/specs/rows.hpp"
#include "array/specs/rules.hpp"
#include "array/specs/sorts.hpp"
#include "base/refuse.hpp"
#include "dsl/trace.hpp"
#include "ops/derived_sources.hpp"
#include "ops/tuning.hpp"
#include "upsweep/array/copy.hpp"
#include "upsweep/array/merging.hpp"
#include "upsweep/ops/merging.hpp"

namespace upsweep::detail {
namespace {

/// Whether NumPy would call the conversion safe.
bool is_safe_cast(Type from, Type to) {
  if (from == to || from == Type::boolean || to == Type::f64) return true;
  return size_of(to) > size_of(from) && (is_float(to) || (!is_float(from) && (is_signed(to) || !is_signed(from))));
}

/// Gives the narrowest types that hold both.
Types common_types(const Types& a, const Types& b) {
  using enum Type;
  constexpr std::array rising{boolean, u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64};
  Types common;
  for (std::size_t i = 0; i < a.size() && a.size() == b.size(); ++i) {
    const Type type =
        *std::ranges::find_if(rising, [&](Type each) { return is_safe_cast(a[i], each) && is_safe_cast(b[i], each); });
    if (is_float(type) == (is_float(a[i]) || is_float(b[i]))) common.push_back(type);
  }
  if (common.size() == a.size()) return common;
  throw Error(ErrorKind::type, fmt::format("no type holds both {} and {}", name_of(a), name_of(b)),
              "convert one of the inputs to the other's type, with copy.");
}

const Layout* common_layout(const Call& call, const Node& a, const Node& b) {
  require_same_complex_fields(a, b);
  if (a->types() == b->types()) return a->layout;
  const Types types = common_types(a->types(), b->types());
  for (std::size_t i = 0; i < types.size() && call.keywords.narrow; ++i) {
    if (size_of(types[i]) > std::max({size_of(a->types()[i]), size_of(b->types()[i]), size_of(Type::u32)})) {
      throw Error(ErrorKind::type,
                  fmt::format("no type of 32 bits holds both {} and {}", name_of(a->types()), name_of(b->types())),
                  "give both inputs one type, or enable types of 64 bits.");
    }
  }
  return &layout_for(types, a->layout->real_parts);
}

/// Adds a result of so many keys, and one of their values if there are any.
void infer_two_lists(Call& call, Inference& inference, std::size_t length, Result::Fit fit) {
  const Node &a = call[Role::x], &b = call[Role::other];
  const Node &a_values = call[Role::values], &b_values = call[Role::other_values];
  if (a->shape.size() > 1 || b->shape.size() > 1) require_flat(a->shape.size() > 1 ? a : b, "sorted keys");
  spread_directions(call);
  if (call[Role::less] && a->types() != b->types()) {
    throw Error(ErrorKind::type,
                fmt::format("a comparison takes one type, but the keys are {} and {}", name_of(a->types()),
                            name_of(b->types())),
                "convert one of the inputs with map().");
  }
  inference.results.push_back({common_layout(call, a, b), {length}, fit});
  if (!a_values && !b_values) return;
  if (!a_values || !b_values) refuse("only one of the inputs has values", "pass values for both, or for neither.");
  const bool has_rows = infer_rows_of_values(call, inference);
  if (const Shape wanted = with_first(a_values->shape, {b->size}); has_rows && b_values->shape != wanted) {
    refuse(fmt::format("the other values have the shape {}, not {}", shape_text(b_values->shape), shape_text(wanted)),
           "pass a row for each key, and rows of one shape.");
  }
  if (!has_rows) require_one_each(b->shape, b_values->shape, "values");
  require_same_count(b->count, b_values->count);
  inference.results.push_back({.layout = common_layout(call, a_values, b_values),
                               .shape = has_rows ? with_first(a_values->shape, {length}) : Shape{length},
                               .fit = fit,
                               .role = "output of values"});
}

using Combine = std::function<Program(const Source& a, const Source& b, const Sink& sink, const MergeProgramOptions&)>;

std::array<Source, 2> in_one_type(const Source& a, const Source& b) {
  const Types types = common_types(a.types(), b.types());
  return {a.as(types), b.as(types)};
}

/// Hands `combine` each input's keys, with its values beside them if there are any.
Program combining(const Lowered& call, const Combine& combine) {
  const std::array keys = in_one_type(call[Role::x], call[Role::other]);
  MergeProgramOptions options{call.keywords.descending, call.keywords.descending_fields, call.less};
  if (!call.sources[Role::values]) return combine(keys[0], keys[1], call.sinks[0], options);
  const auto with_values = [&](const Source& of_a, const Source& of_b, const Sink& moved) {
    options.value_fields = of_a.types().size();
    return combine(Source::zip({keys[0], of_a}), Source::zip({keys[1], of_b}), Sink::unzip({call.sinks[0], moved}),
                   options);
  };
  const std::array values = in_one_type(call[Role::values], call[Role::other_values]);
  const std::optional<Size>& row = call.sizes[Dimension::moved_row];
  if (!row) return with_values(values[0], values[1], call.sinks[1]);

  // Rows are gathered by their positions in both inputs together.
  const Size a_rows = keys[0].capacity(), a_size = values[0].capacity();
  const Buffer moved = Buffer::scratch("moved_rows", layout_of<u64>(), a_rows + keys[1].capacity());
  const Source later =
      positions_of(keys[1]).map([=](const Record& position) { return Record(position[0] + Value(a_rows)); });
  const Source both = Source::generate(a_size + values[1].capacity(), [=](Value index) {
    const Value is_in_a = index < Value(a_size);
    return values[0].at_or(is_in_a, index, values[1].at_or(!is_in_a, index - Value(a_size), zeros(values[1].types())));
  });
  const Source order = Source(moved).limited_to([=] { return keys[0].length() + keys[1].length(); });
  return fuse({with_values(positions_of(keys[0]), later, moved),
               gather_program(call.target, both, order, call.sinks[1], {.row = row})});
}

void infer_merge(Call& call, Inference& inference) {
  infer_two_lists(call, inference, call[Role::x]->size + call[Role::other]->size, Result::Fit::size);
}

Program build_merge(const Lowered& call) {
  return combining(call, [&](const Source& a, const Source& b, const Sink& sink, const MergeProgramOptions& options) {
    return merge_program(call.target, a, b, sink, options);
  });
}

template <SetOperation operation>
void infer_set(Call& call, Inference& inference) {
  const std::size_t a = call[Role::x]->size, b = call[Role::other]->size;
  inference.most_count = operation == SetOperation::set_intersection ? std::min(a, b)
                         : operation == SetOperation::set_difference ? a
                                                                     : a + b;
  infer_two_lists(call, inference, call.keywords.capacity.value_or(inference.most_count), Result::Fit::any_length);
}

template <SetOperation operation>
Program build_set(const Lowered& call) {
  return combining(call, [&](const Source& a, const Source& b, const Sink& sink, const MergeProgramOptions& options) {
    return set_program(call.target, operation, a, b, sink, call.sinks.back(), options);
  });
}

template <SetOperation operation>
constexpr OpSpec set_spec(std::string_view name, std::string_view summary) {
  return {.name = name,
          .summary = summary,
          .operands = "other",
          .needs = Role::other,
          .keywords = "descending capacity",
          .infer = infer_set<operation>,
          .build = build_set<operation>,
          .count = CountUse::ends_results};
}

}  // namespace

Memory joint_length(const Node& a, const Node& b, const Device& device) {
  const auto length_of = [&](const Node& input) {
    const auto size = static_cast<i64>(input->size);
    const Array<i64> count =
        input->count != nullptr ? Array<i64>(input.count(device)) : copy(counting<i64>(1, size), {device});
    return map([](auto number, auto most) { return clip(number, 0, most); }, count, size);
  };
  const auto add = [](auto first, auto second) { return first + second; };
  return memory_of(copy(map(add, length_of(a), length_of(b))));
}

constexpr OpSpec merge_spec{.name = "merge",
                            .summary = "Two sorted inputs as one, with their values",
                            .operands = "other values other_values",
                            .needs = Role::other,
                            .keywords = "descending",
                            .rows = Role::values,
                            .infer = infer_merge,
                            .build = build_merge};

constexpr OpSpec set_union_spec =
    set_spec<SetOperation::set_union>("set_union", "What is in either of two sorted inputs");
constexpr OpSpec set_intersection_spec =
    set_spec<SetOperation::set_intersection>("set_intersection", "What is in both of two sorted inputs");
constexpr OpSpec set_difference_spec =
    set_spec<SetOperation::set_difference>("set_difference", "What is in this sorted input and not in the other");
constexpr OpSpec set_symmetric_difference_spec = set_spec<SetOperation::set_symmetric_difference>(
    "set_symmetric_difference", "What is in just one of two sorted inputs");

Family merges() {
  return {&merge_spec, &set_union_spec, &set_intersection_spec, &set_difference_spec, &set_symmetric_difference_spec};
}

}  // namespace upsweep::detail

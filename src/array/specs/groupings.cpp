// The operations on unsorted keys: group_by, unique, join and isin.
#include "array/specs/keyed.hpp"
#include "array/specs/rules.hpp"
#include "dsl/trace.hpp"
#include "ops/sort/in_scratch.hpp"
#include "upsweep/array/grouping.hpp"
#include "upsweep/ops/grouping.hpp"

namespace upsweep::detail {
namespace {

/// Rows stay where they are, and are reduced in the order of their sorted keys.
Program group_rows(const Lowered& call, const Size& row) {
  const Source &keys = call[Role::x], &values = call[Role::values];
  const SortedInScratch sorted = sort_into_scratch(call.target, keys, narrow_positions(call.target, keys));
  const Source rows = values.gather_rows(
      sorted.values, [types = values.types()] { return zeros(types); }, row, values.capacity(),
      tuning::count_type(call.target, values.capacity()));
  return fuse({sorted.program, reduce_rows_by_key(call, sorted.keys, rows, ScanStrategy::automatic)});
}

Program build_group_by(const Lowered& call) {
  if (const std::optional<Size>& row = call.sizes[Dimension::moved_row]) return group_rows(call, *row);
  return group_by_program(call.target, call[Role::x], call[Role::values], call.sinks[0], call.sinks[1], call.sinks[2],
                          call.op.value(), {call.keywords.deterministic, call.strategy_as<GroupStrategy>()});
}

void infer_unique(Call& call, Inference& inference) {
  infer_runs(call, inference);
  const Node& x = call[Role::x];
  if (call.keywords.return_inverse) {
    const Shape shape = x->shape.empty() ? Shape{1} : x->shape;
    inference.results.push_back(
        {.layout = &layout_of<i64>(), .shape = shape, .most = last_of(x->size), .role = "inverse"});
  }
  if (call.keywords.return_counts)
    inference.results.emplace_back(counted_result(call, &layout_of<i64>())).most = x->size;
}

Program build_unique(const Lowered& call) {
  const Sink inverse = call.keywords.return_inverse ? call.sinks[1] : Sink::discard();
  const Sink counts = call.keywords.return_counts ? call.sinks[call.sinks.size() - 2] : Sink::discard();
  return unique_program(call.target, call[Role::x], call.sinks[0], inverse, counts, call.sinks.back(),
                        call.strategy_as<ScanStrategy>());
}

void infer_join(Call& call, Inference& inference) {
  require_same_complex_fields(call[Role::x], call[Role::other]);
  const std::size_t left = call[Role::x]->size, right = call[Role::other]->size;
  for (const std::size_t side : {left, right})
    inference.results.emplace_back(counted_result(call, &layout_of<i64>())).most = last_of(side);
  inference.most_count = std::min(saturating_product(left, std::max<u64>(right, 1)), largest_whole_number(Type::i64));
  inference.needs_count = !call.keywords.capacity;
  // An inner join has no more results than that if the keys of either side are distinct.
  inference.likely_count = std::max(left, right);
}

Program build_join(const Lowered& call) {
  return join_program(call.target, call[Role::x], call[Role::other], call.sinks[0], call.sinks[1], call.sinks[2],
                      call.keywords.how);
}

void infer_isin(Call& call, Inference& inference) {
  require_same_complex_fields(call[Role::x], call[Role::other]);
  inference.results.push_back({&layout_of<bool>(), call[Role::x]->shape});
}

Program build_isin(const Lowered& call) {
  return isin_program(call.target, call[Role::x], call[Role::other], call.sinks[0]);
}

constexpr std::array<std::string_view, 3> group_strategies{"automatic", "hash", "sort"};

}  // namespace

constexpr OpSpec group_by_spec{.name = "group_by",
                               .summary = "The distinct keys, in order, and the total of each one's values",
                               .operands = "values",
                               .needs = Role::values,
                               .keywords = "op deterministic capacity",
                               .strategies = group_strategies,
                               .rows = Role::values,
                               .infer = infer_keyed_totals,
                               .build = build_group_by,
                               .count = CountUse::ends_results,
                               .streaming = Streaming::groups};

constexpr OpSpec unique_spec{.name = "unique",
                             .summary = "The distinct values, in order",
                             .keywords = "capacity return_inverse return_counts",
                             .strategies = scan_strategies,
                             .infer = infer_unique,
                             .build = build_unique,
                             .count = CountUse::ends_results};

constexpr OpSpec join_spec{.name = "join",
                           .summary = "The positions of each two equal keys, here and in the other input",
                           .operands = "other",
                           .needs = Role::other,
                           .keywords = "how capacity",
                           .infer = infer_join,
                           .build = build_join,
                           .count = CountUse::ends_results};

constexpr OpSpec isin_spec{.name = "isin",
                           .summary = "Whether each is among those of the other input",
                           .operands = "other",
                           .needs = Role::other,
                           .infer = infer_isin,
                           .build = build_isin};

Family groupings() { return {&group_by_spec, &unique_spec, &join_spec, &isin_spec}; }

}  // namespace upsweep::detail

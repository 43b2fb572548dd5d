// Select, nonzero and partition.
#include "array/specs/rules.hpp"
#include "upsweep/array/select.hpp"

namespace upsweep::detail {
namespace {

void infer_select(Call& call, Inference& inference) {
  require_one_each(call, Role::keep, "mask");
  inference.results.push_back(counted_result(call, call[Role::x]->layout));
  inference.most_count = call[Role::x]->size;
}

void infer_partition(Call& call, Inference& inference) {
  infer_select(call, inference);
  inference.results[0] = {call[Role::x]->layout, {call[Role::x]->size}};
}

template <auto program>
Program build_compaction(const Lowered& call) {
  Keep keep{.mask = call.sources[Role::keep]};
  if (!keep.mask) keep.predicate = [&](const Record& item) { return call.predicate(item)[0]; };
  return program(call.target, call[Role::x], keep, call.sinks[0], call.sinks[1], {call.strategy_as<ScanStrategy>()});
}

void infer_nonzero(Call& call, Inference& inference) {
  inference.most_count = call[Role::x]->size;
  inference.results.emplace_back(counted_result(call, &layout_of<i64>())).most = last_of(inference.most_count);
}

Program build_nonzero(const Lowered& call) {
  return nonzero_program(call.target, call[Role::x], call.sinks[0], call.sinks[1], {call.strategy_as<ScanStrategy>()});
}

}  // namespace

constexpr OpSpec select_spec{.name = "select",
                             .summary = "Those that a mask keeps",
                             .operands = "keep",
                             .needs = Role::keep,
                             .keywords = "capacity",
                             .strategies = scan_strategies,
                             .infer = infer_select,
                             .build = build_compaction<select_program>,
                             .count = CountUse::ends_results,
                             .streaming = Streaming::selection};

constexpr OpSpec nonzero_spec{.name = "nonzero",
                              .summary = "The positions of those that are not zero",
                              .keywords = "capacity",
                              .strategies = scan_strategies,
                              .infer = infer_nonzero,
                              .build = build_nonzero,
                              .count = CountUse::ends_results,
                              .streaming = Streaming::positions};

constexpr OpSpec partition_spec{.name = "partition",
                                .summary = "Those that a mask keeps, and then the others",
                                .operands = "keep",
                                .needs = Role::keep,
                                .strategies = scan_strategies,
                                .infer = infer_partition,
                                .build = build_compaction<partition_program>,
                                .count = CountUse::divides_results};

Family compactions() { return {&select_spec, &nonzero_spec, &partition_spec}; }

}  // namespace upsweep::detail

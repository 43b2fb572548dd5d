// Select, nonzero and partition.
#include "array/specs/rows.hpp"
#include "array/specs/rules.hpp"
#include "upsweep/array/select.hpp"

namespace upsweep::detail {
namespace {

void infer_select(Call& call, Inference& inference) {
  const Node& x = call[Role::x];
  const bool has_rows = infer_rows(call, inference, Role::keep, "mask");
  if (!has_rows) require_one_each(call, Role::keep, "mask");
  inference.results.push_back(counted_result(call, x->layout, has_rows ? x : Node()));
  inference.most_count = has_rows ? x->shape[0] : x->size;
}

void infer_partition(Call& call, Inference& inference) {
  call.keywords.capacity.reset();
  infer_select(call, inference);
  inference.results[0].fit = Result::Fit::size;
}

Program build_select(const Lowered& call) {
  if (call.scan) {
    return select_of_scan_program(call.target, *call.scan, call[Role::x], keep_of(call), call.sinks[0], call.sinks[1],
                                  call.strategy_as<ScanStrategy>());
  }
  const Size rows = call.sizes[Dimension::moved_rows].value_or(0);
  return moving_counted_items(call, rows, [&](const Source& items, const Sink& kept, const Sink& count) {
    return select_program(call.target, items, keep_of(call), kept, count, {call.strategy_as<ScanStrategy>()});
  });
}

Program build_partition(const Lowered& call) {
  const Keep keep = keep_of(call);
  return moving_items(
      call, Role::x, call.sinks[0], keep.mask.value_or(call[Role::x]), [&](const Source& items, const Sink& parts) {
        return partition_program(call.target, items, keep, parts, call.sinks[1], {call.strategy_as<ScanStrategy>()});
      });
}

void infer_nonzero(Call& call, Inference& inference) {
  inference.most_count = call[Role::x]->size;
  inference.results.emplace_back(counted_result(call, &layout_of<i64>())).most = last_of(inference.most_count);
}

Program build_nonzero(const Lowered& call) {
  return nonzero_program(call.target, call[Role::x], call.sinks[0], call.sinks[1], {call.strategy_as<ScanStrategy>()});
}

}  // namespace

Keep keep_of(const Lowered& call) {
  if (call.sources[Role::keep]) return {.mask = call[Role::keep]};
  return {.predicate = [test = call.predicate](const Record& item) { return test(item)[0]; }};
}

constexpr OpSpec select_spec{.name = "select",
                             .summary = "Those that a mask keeps",
                             .operands = "keep",
                             .needs = Role::keep,
                             .keywords = "capacity axis",
                             .strategies = scan_strategies,
                             .rows = Role::x,
                             .infer = infer_select,
                             .build = build_select,
                             .count = CountUse::ends_results,
                             .streaming = Streaming::selection,
                             .fuses = Fuses::flat_scan};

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
                                .keywords = "axis",
                                .strategies = scan_strategies,
                                .rows = Role::x,
                                .infer = infer_partition,
                                .build = build_partition,
                                .count = CountUse::divides_results};

Family compactions() { return {&select_spec, &nonzero_spec, &partition_spec}; }

}  // namespace upsweep::detail

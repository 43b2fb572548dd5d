// Scatter, gather, copy and for_each.
#include <fmt/format.h>

#include "array/specs/rules.hpp"
#include "base/refuse.hpp"
#include "dsl/trace.hpp"
#include "ops/each.hpp"
#include "ops/tuning.hpp"
#include "upsweep/array/copy.hpp"
#include "upsweep/array/for_each.hpp"
#include "upsweep/array/scatter.hpp"

namespace upsweep::detail {
namespace {

void infer_scatter(Call& call, Inference& inference) {
  const Node &values = call[Role::x], &indices = call[Role::indices], &out = call.outputs[0];
  const std::size_t row = row_of(out->shape, "out");
  const Shape wanted = with_first(out->shape, indices->shape);
  if (values->is_scalar()) call.of(values.reshaped(wanted));
  if (!fit_together(values->shape, wanted)) {
    refuse(
        fmt::format("indices of the shape {} into {} need values of the shape {}, not {}", shape_text(indices->shape),
                    shape_text(out->shape), shape_text(wanted), shape_text(values->shape)),
        "pass one value, or one row, for each index.");
  }
  Keywords& keywords = call.keywords;
  if (keywords.op && out->layout->real_parts != 0 && !call[Role::op])
    call.with(Role::op, Node::built_in(std::exchange(keywords.op, {}).value(), *out->layout));
  const tuning::ScatterShape shape{indices->size, out->size, row, out->layout->size, keywords.op.has_value()};
  keywords.deterministic |= static_cast<bool>(call[Role::op]);
  inference.results.push_back({out->layout, out->shape});
  inference.is_empty = row == 0;
  if (inference.is_empty) return;

  // Taking a few writes in order saves a pass over narrow slots. Integers are deterministic either way.
  if (const Types& types = out->types(); keywords.op && types.size() == 1 && size_of(types[0]) < 4)
    keywords.deterministic =
        tuning::sorts_narrow_writes(call.device->target(), shape) || (keywords.deterministic && is_float(types[0]));
  if (row != 1) inference.pass(Dimension::row, row, row_facts(call, row));
  const auto asked = static_cast<ScatterStrategy>(call.strategy);
  const ScatterStrategy chosen = tuning::scatter_strategy(call.device->target(), shape, asked);
  if (chosen != asked && chosen != ScatterStrategy::direct)
    inference.fallback = static_cast<u8>(ScatterStrategy::direct);
  if (chosen != ScatterStrategy::direct) call.strategy = static_cast<u8>(chosen);
}

/// An index that is masked out becomes one that lies outside any output, even if it wraps.
Source masked_indices(const Lowered& call) {
  const Source& indices = call[Role::indices];
  require_integers(indices.types(), "indices");
  return masked(call, indices.as({integer_type(8, is_signed(indices.types()[0]))}),
                [] { return Record(Value(u64{1} << 63)); });
}

Program build_scatter(const Lowered& call) {
  const Keywords& keywords = call.keywords;
  const ScatterProgramOptions options{keywords.op,
                                      keywords.unique,
                                      keywords.bounds,
                                      keywords.deterministic,
                                      call.sizes[Dimension::row],
                                      call.strategy_as<ScatterStrategy>()};
  const Source& values = call[Role::x];
  const Source indices = call.mask ? masked_indices(call) : call[Role::indices];
  if (call.op) return scatter_program(call.target, values, indices, call.updated.value(), *call.op, options);
  return scatter_program(call.target, values, indices, call.updated.value(), options);
}

void infer_gather(Call& call, Inference& inference) {
  const Node &values = call[Role::x], &indices = call[Role::indices], &out = call.outputs[0];
  const bool is_along_axis = call.keywords.axis.has_value();
  if (is_along_axis) infer_matched_lines(call, inference, Role::indices, "indices");
  const std::size_t row = is_along_axis ? 1 : row_of(values->shape, "the array of values");
  if (row != 1 && indices->count != nullptr && out && out->is_fresh())
    refuse("the count of these indices would not be that of the rows' elements", "pass an output of your own.");
  if (!call[Role::fill]) {
    const Number zero = Number::of(0);
    const std::span<const Number> given = call.keywords.fill;
    call.with(Role::fill, constant_node(given.empty() ? std::span(&zero, 1) : given, *values->layout, "fill"));
  }
  if (row != 1)
    inference.pass(Dimension::moved_row, row, SizeFacts{.multiple_of = tuning::line_run(row, values->layout->size)});
  inference.results.push_back(
      {values->layout, is_along_axis ? indices->shape : with_first(values->shape, indices->shape), Result::Fit::shape});
  inference.is_empty = row == 0;
}

Program build_gather(const Lowered& call) {
  return gather_program(
      call.target, call[Role::x], call[Role::indices], call.sinks[0],
      {call.supplier(Role::fill), call.keywords.bounds, call.sizes[Dimension::moved_row], matched_lines_of(call)});
}

void infer_copy(Call& call, Inference& inference) {
  inference.results.push_back({call[Role::x]->layout, call[Role::x]->shape});
}

Program build_copy(const Lowered& call) {
  if (call.scan) return copy_of_scan_program(call.target, *call.scan, call[Role::x], call.sinks[0]);
  if (call.totals) return copy_of_totals_program(call.target, *call.totals, call[Role::x], call.sinks[0]);
  return (call.has_long_input ? copy_once_program : copy_program)(call.target, call[Role::x], call.sinks[0]);
}

Program build_for_each(const Lowered& call) {
  return for_each_once("for_each", call.target, call[Role::x], [](Value, const Record&) {});
}

constexpr std::array<std::string_view, 3> scatter_strategies{"automatic", "direct", "by_window"};

}  // namespace

constexpr OpSpec scatter_spec{.name = "scatter",
                              .summary = "Moves values to their indices",
                              .operands = "indices",
                              .needs = Role::indices,
                              .keywords = "op unique bounds deterministic dtype",
                              .strategies = scatter_strategies,
                              .rows = Role::x,
                              .infer = infer_scatter,
                              .build = build_scatter,
                              .writes = Writes::slots,
                              .fuses = Fuses::mask};

constexpr OpSpec gather_spec{.name = "gather",
                             .summary = "Fetches values by index",
                             .operands = "indices",
                             .needs = Role::indices,
                             .keywords = "fill bounds axis",
                             .rows = Role::x,
                             .infer = infer_gather,
                             .build = build_gather,
                             .fuses_any_input = true};

constexpr OpSpec copy_spec{.name = "copy",
                           .summary = "Converts between formats and types",
                           .keywords = "dtype",
                           .infer = infer_copy,
                           .build = build_copy,
                           .writes = Writes::in_place,
                           .fuses_any_input = true,
                           .fuses = Fuses::in_place};

constexpr OpSpec for_each_spec{.name = "for_each",
                               .summary = "Calls a lambda that may store",
                               .infer = [](Call& /*call*/, Inference& /*inference*/) {},
                               .build = build_for_each,
                               .writes = Writes::tables,
                               .fuses_any_input = true};

Family moves() { return {&scatter_spec, &gather_spec, &copy_spec}; }

}  // namespace upsweep::detail

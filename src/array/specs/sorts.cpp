// Sort, argsort and top_k.
#include <fmt/format.h>

#include "array/specs/rules.hpp"
#include "base/refuse.hpp"
#include "ops/tuning.hpp"
#include "upsweep/array/sort.hpp"
#include "upsweep/ops/sorting.hpp"

namespace upsweep::detail {
namespace {

/// Adds a result with an element for each key. Returns the length that infer_segments() does.
std::size_t infer_order(const Call& call, Inference& inference, const Layout& layout) {
  const Node& keys = call[Role::x];
  if (call[Role::offsets]) require_flat(keys, "keys to sort by offsets");
  const std::size_t length = infer_segments(call, inference);
  inference.results.push_back(call.keywords.axis ? Result{&layout, keys->shape, Result::Fit::shape}
                                                 : Result{&layout, {keys->size}});
  inference.is_empty = call.keywords.axis && keys->size == 0;  // There may still be any number of empty rows.
  return length;
}

void infer_sort(Call& call, Inference& inference) {
  require_one_each(call, Role::values, "values");
  infer_order(call, inference, *call[Role::x]->layout);
  if (!call[Role::values]) return;
  Result moved = inference.results[0];
  moved.layout = call[Role::values]->layout;
  moved.role = "output of values";
  inference.results.push_back(std::move(moved));
}

void infer_argsort(Call& call, Inference& inference) {
  const std::size_t length = infer_order(call, inference, layout_of<i64>());
  inference.results[0].most = inference.is_empty ? 0 : last_of(length);
  inference.results[0].is_sure_to_reach = call[Role::x]->count == nullptr;
}

SortProgramOptions sort_options(const Lowered& call) {
  return {call.keywords.descending, call.keywords.bits, segments_of(call), call.strategy_as<SortStrategy>()};
}

Program build_sort(const Lowered& call) {
  if (!call.sources[Role::values]) return sort_program(call.target, call[Role::x], call.sinks[0], sort_options(call));
  return sort_program(call.target, call[Role::x], call[Role::values], Sink::unzip(call.sinks), sort_options(call));
}

Program build_argsort(const Lowered& call) {
  return argsort_program(call.target, call[Role::x], call.sinks[0], sort_options(call));
}

void infer_top_k(Call& call, Inference& inference) {
  const std::size_t k = call.keywords.k.value(), length = infer_segments(call, inference);
  if (k > length) {
    refuse(fmt::format("top_k was asked for {} of {} element(s)", k, length),
           fmt::format("pass a k of at most {}.", length));
  }
  Shape shape = call.keywords.axis ? call[Role::x]->shape : Shape{k};
  if (call.keywords.axis) *find_axis(shape, *call.keywords.axis) = k;
  const Result::Fit fit = call.keywords.axis ? Result::Fit::shape : Result::Fit::size;
  inference.results.push_back({call[Role::x]->layout, shape, fit});
  inference.results.push_back({.layout = &layout_of<i64>(),
                               .shape = shape,
                               .fit = fit,
                               .most = last_of(length),
                               .role = "output of positions"});
  inference.is_empty = element_count(shape) == 0;
  // With a class of length, a small k compiles no passes over memory.
  inference.pass(Dimension::k, k, {tuning::length_class(call.device->target(), k)});
}

Program build_top_k(const Lowered& call) {
  return top_k_program(call.target, call[Role::x], *call.sizes[Dimension::k], Sink::unzip(call.sinks),
                       {!call.keywords.smallest, segments_of(call)});
}

constexpr std::array<std::string_view, 3> sort_strategies{"automatic", "chained", "reduce_then_scan"};

}  // namespace

constexpr OpSpec sort_spec{.name = "sort",
                           .summary = "The keys in order, and their values",
                           .operands = "values offsets",
                           .keywords = "descending bits axis",
                           .strategies = sort_strategies,
                           .infer = infer_sort,
                           .build = build_sort,
                           .writes = Writes::in_place};

constexpr OpSpec argsort_spec{.name = "argsort",
                              .summary = "Where each sorted key comes from",
                              .operands = "offsets",
                              .keywords = "descending bits axis",
                              .strategies = sort_strategies,
                              .infer = infer_argsort,
                              .build = build_argsort,
                              .writes = Writes::in_place};

constexpr OpSpec top_k_spec{.name = "top_k",
                            .summary = "The greatest few, and their positions",
                            .keywords = "k smallest axis",
                            .infer = infer_top_k,
                            .build = build_top_k};

Family sorts() { return {&sort_spec, &argsort_spec, &top_k_spec}; }

}  // namespace upsweep::detail

// Bincount and histogram.
#include <fmt/format.h>

#include "array/specs/rules.hpp"
#include "base/refuse.hpp"
#include "upsweep/array/histogram.hpp"

namespace upsweep::detail {
namespace {

/// The bins are those of the edges, or as many as the keyword says, or else as many as the output has for each row.
std::size_t count_bins(const Call& call, std::size_t rows) {
  const Node &edges = call[Role::edges], &out = call.outputs[0];
  const std::optional<std::size_t> asked = edges ? last_of(edges->size) : call.keywords.bins;
  if (!out || out->is_fresh()) {
    if (asked.value_or(0) > 0) return *asked;
    refuse("a histogram was asked for 0 bins", "ask for one bin or more, or pass two edges or more.");
  }
  if (rows == 0 ? out->size != 0 : out->size == 0 || out->size % rows != 0) {
    refuse(fmt::format("an output of {} elements is not one or more bins for each of {} row(s)", out->size, rows),
           "give it the number of bins, times the number of rows.");
  }
  const std::size_t bins = rows > 0 ? out->size / rows : 0;
  if (edges && rows > 0 && edges->size != bins + 1) {
    refuse(fmt::format("{} bins need {} edges, not {}", bins, bins + 1, edges->size),
           "pass one edge more than the output has bins.");
  }
  return bins;
}

void infer_bincount(Call& call, Inference& inference) {
  const Node &x = call[Role::x], &weights = call[Role::weights];
  require_one_each(call, Role::weights, "weights");
  Result result{.layout = weights ? weights->layout : &layout_of<i64>(), .shape = {}};
  if (weights) result.totals = Role::weights;
  if (const std::optional<int> position = call.keywords.axis) {
    const Axis axis(x->shape, *position);
    const std::size_t bins = count_bins(call, saturating_product(axis.outer(), axis.inner()));
    inference.pass(Dimension::length, axis.length(), size_facts(call, axis.length()));
    inference.pass(Dimension::row, axis.inner(), size_facts(call, axis.inner()));
    inference.pass(Dimension::bins, bins, size_facts(call, bins));
    result.shape = x->shape;
    *find_axis(result.shape, *position) = bins;
    result.fit = Result::Fit::shape;
  } else {
    result.shape = {count_bins(call, 1)};
  }
  inference.is_empty = element_count(result.shape) == 0;
  inference.results.push_back(std::move(result));
}

void infer_histogram(Call& call, Inference& inference) {
  const Node& edges = call[Role::edges];
  const std::optional<Range>& range = call.keywords.range;
  if (static_cast<bool>(edges) == range.has_value()) {
    refuse(edges ? "a histogram was given both edges and a range" : "a histogram's number of bins has no range",
           "pass either a list of edges, or a number of bins and a range.");
  }
  if (edges) require_flat(edges, "edges");
  infer_bincount(call, inference);
  if (edges) return;
  const double width = range->high - range->low;
  if (width < 0 || !std::isfinite(width)) {
    refuse(fmt::format("a histogram's range is {} to {}", range->low, range->high),
           "pass two finite numbers, the lower first.");
  }
  if (width > 0 && !std::isfinite(static_cast<double>(element_count(inference.results[0].shape)) / width))
    refuse(fmt::format("a histogram's range of width {} is too narrow for its bins", width), "scale the samples up.");
  call.with(Role::range, constant_node(*range));
}

Program build_histogram(const Lowered& call) {
  HistogramProgramOptions options{call.sources[Role::weights],
                                  {},
                                  call.keywords.accumulate,
                                  call.keywords.deterministic,
                                  call.strategy_as<HistogramStrategy>()};
  if (const std::optional<Size>& bins = call.sizes[Dimension::bins])
    options.axis = {*call.sizes[Dimension::length], *call.sizes[Dimension::row], *bins};
  if (call.mask)
    options.weights = options.weights ? masked(call, *options.weights, [] { return Record(Value(0)); }) : call.mask;
  const Source& samples = call[Role::x];
  const Buffer& counts = call.updated.value();
  if (call.sources[Role::edges]) return histogram_program(call.target, samples, call[Role::edges], counts, options);
  if (const Supplier range = call.supplier(Role::range))
    return even_histogram_program(call.target, samples, range, counts, options);
  return bincount_program(call.target, samples, counts, options);
}

constexpr std::array<std::string_view, 4> histogram_strategies{"automatic", "private_copies", "global_atomics",
                                                               "lane_per_bin"};

}  // namespace

constexpr OpSpec bincount_spec{.name = "bincount",
                               .summary = "How often each whole number occurs",
                               .operands = "weights",
                               .keywords = "bins dtype axis accumulate deterministic",
                               .strategies = histogram_strategies,
                               .infer = infer_bincount,
                               .build = build_histogram,
                               .writes = Writes::bins,
                               .streaming = Streaming::bins,
                               .fuses = Fuses::mask};

constexpr OpSpec histogram_spec{.name = "histogram",
                                .summary = "How many fall into each bin",
                                .operands = "weights edges",
                                .keywords = "bins range dtype axis accumulate deterministic",
                                .strategies = histogram_strategies,
                                .infer = infer_histogram,
                                .build = build_histogram,
                                .writes = Writes::bins,
                                .streaming = Streaming::bins,
                                .fuses = Fuses::mask};

Family histograms() { return {&bincount_spec, &histogram_spec}; }

}  // namespace upsweep::detail

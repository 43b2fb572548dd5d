// Bincount and histogram.
#include <fmt/format.h>

#include "base/refuse.hpp"
#include "dynamic/arguments.hpp"
#include "dynamic/families.hpp"

namespace upsweep::dynamic {
namespace {

using detail::Call;

Results count_samples(const Request& request, std::size_t strategy, const detail::Bins& bins, std::size_t count) {
  const Keywords& keywords = request.keywords;
  const Operand& x = input_of(request);
  const std::optional<Operand>&weights = request.operands[Role::weights], &edges = request.operands[Role::edges];
  if (weights) require_one_each(x, *weights, "weights");
  if (keywords.accumulate && request.out.empty()) refuse("there is nothing to accumulate into", "pass out.");
  HistogramOptions options{.accumulate = keywords.accumulate,
                           .deterministic = keywords.deterministic,
                           .strategy = static_cast<HistogramStrategy>(strategy)};
  Shape shape = keywords.axis ? x.shape : Shape{count};
  if (keywords.axis) options.axis.emplace(x.shape, *keywords.axis), *find_axis(shape, *keywords.axis) = count;
  detail::histogram_size(count, options);
  Results results = outputs(request, result_types(request, {weights ? sum_type(weights->types[0]) : Type::i64}), shape,
                            !keywords.axis);
  if (keywords.dtype && keywords.dtype != results[0].type()) {
    refuse(fmt::format("the dtype is {}, but out holds {}", name_of(*keywords.dtype), name_of(results[0].type())),
           "leave the dtype out.");
  }
  if (weights) require_no_truncation(weights->types, results[0].type(), "weights");
  detail::run_histogram(request.device, x.size(), weights.has_value(), bins, results[0].memory, options,
                        [&](Call& call) {
                          x.describe(call);
                          if (weights) weights->describe(call);
                          if (edges) edges->describe(call);
                        });
  return results;
}

Results bincount(const Request& request, std::size_t strategy) {
  return count_samples(request, strategy, {}, request.keywords.bins.value());
}

Results histogram(const Request& request, std::size_t strategy) {
  const std::optional<Operand>& edges = request.operands[Role::edges];
  const std::optional<Range>& range = request.keywords.range;
  if (edges.has_value() == range.has_value()) {
    refuse(edges ? "a histogram was given both edges and a range" : "a histogram's number of bins has no range",
           "pass either a list of edges, or a number of bins and a range.");
  }
  if (!edges) return count_samples(request, strategy, {.range = range}, request.keywords.bins.value());
  require_flat(*edges, "edges");
  return count_samples(request, strategy, {.edges = edges->size()}, std::max<std::size_t>(edges->size(), 1) - 1);
}

}  // namespace

std::vector<Operation> histograms() {
  const Names strategies{"automatic", "private_copies", "global_atomics", "lane_per_bin"};
  return {streamed_as(Streaming::bins, {"bincount", strategies, bincount}),
          streamed_as(Streaming::bins, {"histogram", strategies, histogram})};
}

}  // namespace upsweep::dynamic

#include "upsweep/array/histogram.hpp"

#include <fmt/format.h>

#include "array/dispatch.hpp"
#include "array/segments.hpp"
#include "base/refuse.hpp"

namespace upsweep {
namespace {

std::size_t rows_of(const HistogramOptions& options) {
  return options.axis ? saturating_product(options.axis->outer(), options.axis->inner()) : 1;
}

void check_shapes(std::size_t size, std::size_t counts, const detail::Bins& bins, const HistogramOptions& options) {
  const std::size_t rows = rows_of(options);
  if (options.axis) detail::require_elements(*options.axis, size);
  if (rows == 0 ? counts != 0 : counts == 0 || counts % rows != 0) {
    refuse(fmt::format("an output of {} elements is not one or more bins for each of {} row(s)", counts, rows),
           "give it the number of bins, times the number of rows.");
  }
  if (bins.edges && rows > 0 && *bins.edges != counts / rows + 1) {
    refuse(fmt::format("{} bins need {} edges, not {}", counts / rows, counts / rows + 1, *bins.edges),
           "pass one edge more than the output has bins.");
  }
  if (bins.range && (bins.range->low > bins.range->high || !std::isfinite(bins.range->high - bins.range->low))) {
    refuse(fmt::format("a histogram's range is {} to {}", bins.range->low, bins.range->high),
           "pass two finite numbers, the lower first.");
  }
  const double width = bins.range ? bins.range->high - bins.range->low : 0;
  if (width > 0 && !std::isfinite(static_cast<double>(counts) / width)) {
    refuse(fmt::format("a histogram's range of width {} is too narrow for its bins", width), "scale the samples up.");
  }
}

}  // namespace

std::size_t detail::histogram_size(std::size_t bins, const HistogramOptions& options) {
  if (bins == 0) refuse("a histogram was asked for 0 bins", "ask for one bin or more, or pass two edges or more.");
  return saturating_product(bins, rows_of(options));
}

void detail::run_histogram(const Device& device, std::size_t size, bool weighted, const Bins& bins,
                           const Memory& counts, const HistogramOptions& options, Walk walk) {
  check_shapes(size, counts.size, bins, options);
  if (counts.size == 0) return;
  const auto walk_all = [&](Call& call) {
    walk(call);
    if (bins.range) call.constant(element_of(*bins.range), 1);
    if (options.axis) {
      for (const std::size_t each : {options.axis->length(), options.axis->inner(), counts.size / rows_of(options)})
        call.size(each);
    }
    call.update(counts);
  };
  const u64 flags = (options.accumulate ? 1 : 0) + (options.deterministic ? 2 : 0);
  const Dispatch call(device, bins.edges || bins.range ? "histogram" : "bincount",
                      {weighted, flags, static_cast<u64>(options.strategy), bins.range.has_value()}, walk_all);
  call->require_no_overlap(false, "a histogram");
  call.run([&](const CallParts& parts) {
    HistogramProgramOptions chosen{
        .accumulate = options.accumulate, .deterministic = options.deterministic, .strategy = options.strategy};
    if (weighted) chosen.weights = parts.sources[1];
    if (options.axis) chosen.axis = {parts.sizes[0], parts.sizes[1], parts.sizes[2]};
    const Source &samples = parts.sources[0], &by = parts.sources.back();
    const Buffer& out = parts.updated.value();
    if (bins.edges) return histogram_program(device.target(), samples, by, out, chosen);
    if (bins.range) return even_histogram_program(device.target(), samples, [&] { return by.at(0); }, out, chosen);
    return bincount_program(device.target(), samples, out, chosen);
  });
}

}  // namespace upsweep

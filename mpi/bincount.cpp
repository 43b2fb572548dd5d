// Each rank counts what it holds, and then sums one share of the bins over all ranks. So a rank sends less than twice
// the bins however many ranks there are, and each sum is made once.
#include <fmt/format.h>

#include "collective.hpp"

namespace upsweep::detail {

void run_mpi_bincount(const Ranks& ranks, const AnyInput& input, const std::optional<AnyInput>& weights,
                      const Memory& counts, const Layout& total, const HistogramOptions& options) {
  refuse_option(options.axis.has_value(), "bincount", "axis");
  const Extent extent = weights ? common_extent({input.extent(), weights->extent()}) : input.extent();
  const std::size_t bins = histogram_size(counts.size, options);
  const Collective all(ranks, choose_device(options.device, extent.device, counts.device),
                       fmt::format("bincount{} into {} bins of {}{}", weights ? " with weights" : "", bins,
                                   name_of(counts.layout->types), options.accumulate ? ", accumulating" : ""));
  use_on(counts, all.device);

  const Memory own = all.allocate(total, bins);
  const HistogramOptions own_options{.deterministic = is_float(total.types[0]), .strategy = options.strategy};
  run_histogram(all.device, extent.size, weights.has_value(), {}, own, own_options, [&](Call& call) {
    input.describe(call);
    if (weights) weights->describe(call);
  });

  const auto parts = static_cast<std::size_t>(all.size);
  Lengths shares(parts, bins / parts);
  for (std::size_t r = 0; r < bins % parts; ++r) ++shares[r];
  const Memory share = all.allocate(total, shares[all.rank]);
  const Memory rows = all.exchange(split(own, starts_of(shares)), Lengths(parts, share.size));
  const Axis by_rank({parts, share.size}, 0);
  run_reduction(all.device, {rows.size, all.device, {}}, Reduction::reduce, {&by_rank}, ReduceStrategy::automatic,
                [&](Call& call) { call.read(rows), call.combine(Op::add, total), call.write(share); });
  const Memory sums = all.gather(share, shares);

  if (options.accumulate) {
    // Each bin gets one weight, so there is no order for atomics to change.
    run_histogram(all.device, bins, true, {}, counts, {.accumulate = true},
                  [&](Call& call) { call.positions(bins), call.read(sums); });
  } else {
    copy_memory(sums, counts);
  }
  all.agree();
}

}  // namespace upsweep::detail

#include "upsweep/array/scatter.hpp"

#include <fmt/format.h>

#include "array/dispatch.hpp"
#include "array/segments.hpp"
#include "base/refuse.hpp"

namespace upsweep::detail {
namespace {

std::optional<Size> row_of(const CallParts& parts) {
  return parts.sizes.empty() ? std::nullopt : std::optional(parts.sizes[0]);
}

void scatter_by(ScatterStrategy strategy, const Memory& out, const ScatterOptions& options, Walk walk) {
  const auto walk_all = [&](Call& call) {
    walk(call);
    if (options.row != 1) options.deterministic ? call.width(options.row) : call.size(options.row);
    call.update(out);
  };
  const u64 op = options.op ? static_cast<u64>(*options.op) + 1 : 0;
  const u64 flags = (options.unique ? 1 : 0) + (options.deterministic ? 2 : 0);
  Dispatch call(out.device, "scatter", {op, flags, static_cast<u64>(options.bounds), static_cast<u64>(strategy)},
                walk_all);
  call->require_no_overlap(false, "scatter");
  if (options.bounds == Bounds::raise) call.await_fault();
  call.run([&](const CallParts& parts) {
    const ScatterProgramOptions chosen{options.op,    options.unique, options.bounds, options.deterministic,
                                       row_of(parts), strategy};
    const Source &values = parts.sources[0], &indices = parts.sources[1];
    const Target& target = out.device.target();
    if (parts.op) return scatter_program(target, values, indices, parts.updated.value(), *parts.op, chosen);
    return scatter_program(target, values, indices, parts.updated.value(), chosen);
  });
}

}  // namespace

void run_scatter(std::size_t values, std::size_t indices, const Memory& out, const ScatterOptions& given, Walk walk) {
  ScatterOptions options = given;
  require_whole_rows(values, options.row, "the values");
  require_whole_rows(out.size, options.row, "the output");
  if (values / options.row != indices) {
    refuse(fmt::format("scatter was given {} item(s) and {} indices", values / options.row, indices),
           "pass one index for each value, or for each row of them.");
  }
  const tuning::ScatterShape shape{indices, out.size, options.row, out.layout->size, options.op.has_value()};
  // Taking a few writes in order saves a pass over narrow slots. Integers are deterministic either way.
  if (const Types& types = out.layout->types; options.op && types.size() == 1 && size_of(types[0]) < 4)
    options.deterministic = tuning::sorts_narrow_writes(shape) || (options.deterministic && is_float(types[0]));
  const ScatterStrategy chosen = tuning::scatter_strategy(out.device.target(), shape, options.strategy);
  try {
    scatter_by(chosen, out, options, walk);
  } catch (const Error& error) {
    // Scratch is found before anything is written, so an automatic choice can give way.
    if (error.kind() != ErrorKind::memory || chosen == options.strategy || chosen == ScatterStrategy::direct) throw;
    scatter_by(ScatterStrategy::direct, out, options, walk);
  }
}

std::size_t gathered_size(const Extent& indices, std::size_t row, bool keeps_count) {
  if (keeps_count && row != 1) {
    refuse("the count of these indices would not be that of the rows' elements", "pass an output of your own.");
  }
  return saturating_product(indices.size, row);
}

void run_gather(const Device& device, std::size_t values, std::size_t indices, Bounds bounds, std::size_t row,
                Walk walk) {
  require_whole_rows(values, row, "the values");
  const auto walk_all = [&](Call& call) {
    walk(call);
    if (row != 1) call.size(row);
  };
  Dispatch call(device, "gather", {static_cast<u64>(bounds)}, walk_all);
  call->require_size(0, saturating_product(indices, row), "gather");
  call->require_no_overlap(false, "gather");
  if (bounds == Bounds::raise) call.await_fault();
  call.run([&](const CallParts& parts) {
    return gather_program(device.target(), parts.sources[0], parts.sources[1], parts.sinks[0],
                          {[&] { return parts.sources[2].at(0); }, bounds, row_of(parts)});
  });
}

}  // namespace upsweep::detail

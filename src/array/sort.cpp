#include "upsweep/array/sort.hpp"

#include <fmt/format.h>

#include "array/dispatch.hpp"
#include "array/segments.hpp"
#include "base/refuse.hpp"
#include "upsweep/ops/sorting.hpp"

namespace upsweep::detail {

Device sort_device(const Extent& input, const SortOptions& options, const std::optional<Device>& output) {
  return choose_device(options.device, Cuts::of(options).device(input), output);
}

void run_sort(const Device& device, const Extent& input, Sorting which, const SortOptions& options, Walk walk) {
  const char* name = which == Sorting::positions ? "argsort" : "sort";
  const Cuts cuts = Cuts::of(options);
  cuts.check(input);
  const auto walk_all = [&](Call& call) { walk(call), describe(call, cuts); };
  const u64 bits = options.bits ? u64{options.bits->high} << 32 | options.bits->low : 0;
  const u64 flags = (options.descending ? 1 : 0) + (options.bits ? 2 : 0);
  Dispatch call(device, name, {static_cast<u64>(which), flags, bits, static_cast<u64>(options.strategy)}, walk_all);
  call->require_size(0, input.size, name);
  if (which == Sorting::pairs) call->require_size(1, input.size, name, "output of values");
  call->require_no_overlap(true, name);
  if (cuts.axis != nullptr && input.size == 0) return;  // There may still be any number of empty rows.
  if (which == Sorting::positions) {
    const u64 last = last_of(cuts.axis != nullptr ? cuts.axis->length() : input.size);
    input.count ? call.keep_exact(0, last) : call->require_holds(0, last, name, "a position");
  }
  call.run([&](const CallParts& parts) {
    const SortProgramOptions chosen{options.descending, options.bits, segments_of(parts, cuts), options.strategy};
    const Source& keys = parts.sources[0];
    switch (which) {
      case Sorting::keys: return sort_program(device.target(), keys, parts.sinks[0], chosen);
      case Sorting::pairs:
        return sort_program(device.target(), keys, parts.sources[1], Sink::unzip(parts.sinks), chosen);
      default: return argsort_program(device.target(), keys, parts.sinks[0], chosen);
    }
  });
}

std::size_t top_k_size(const Extent& input, std::size_t k, const TopKOptions& options) {
  Cuts::of(options).check(input);
  const std::size_t length = options.axis ? options.axis->length() : input.size;
  if (k > length) {
    refuse(fmt::format("top_k was asked for {} of {} element(s)", k, length),
           fmt::format("pass a k of at most {}.", length));
  }
  return options.axis ? options.axis->outer() * k * options.axis->inner() : k;
}

void run_top_k(const Device& device, const Extent& input, std::size_t k, const TopKOptions& options, Walk walk) {
  const std::size_t size = top_k_size(input, k, options);
  const Cuts cuts = Cuts::of(options);
  // As the length of a source, k gets a class, so that a small one compiles no passes over memory.
  const auto walk_all = [&](Call& call) { walk(call), call.positions(k), describe(call, cuts); };
  Dispatch call(device, "top_k", {options.largest}, walk_all);
  call->require_size(0, size, "top_k");
  call->require_size(1, size, "top_k", "output of positions");
  call->require_no_overlap(false, "top_k");
  if (size == 0) return;
  call.keep_exact(1, last_of(cuts.axis != nullptr ? cuts.axis->length() : input.size));
  call.run([&](const CallParts& parts) {
    return top_k_program(device.target(), parts.sources[0], parts.sources[1].capacity(), Sink::unzip(parts.sinks),
                         {options.largest, segments_of(parts, cuts)});
  });
}

}  // namespace upsweep::detail

// Each operation's rules for its arguments, and the builder that it calls.
#include <fmt/format.h>

#include "array/dispatch.hpp"
#include "array/segments.hpp"
#include "base/refuse.hpp"

namespace upsweep::detail {

void run_copy(const Device& device, std::size_t size, Walk walk) {
  const Dispatch call(device, "copy", {}, walk);
  call->require_size(0, size, "copy");
  call->require_no_overlap(true, "copy");
  call.run([&](const CallParts& parts) { return copy_program(device.target(), parts.sources[0], parts.sinks[0]); });
}

void copy_memory(const Memory& from, const Memory& to) {
  if (from.size > 0) run_copy(to.device, from.size, [&](Call& call) { call.read(from), call.write(to); });
}

void run_scan(const Device& device, const Extent& input, bool exclusive, bool reverse, const Cuts& cuts,
              ScanStrategy strategy, Walk walk) {
  cuts.check(input);
  const auto walk_all = [&](Call& call) { walk(call), describe(call, cuts); };
  const Dispatch call(device, "scan", {exclusive, reverse, static_cast<u64>(strategy), cuts.keys != nullptr}, walk_all,
                      reverse);
  call->require_size(0, input.size, "scan");
  call->require_no_overlap(true, "scan");
  if (cuts.axis != nullptr && input.size == 0) return;  // There may still be any number of empty rows.
  call.run([&](const CallParts& parts) {
    return scan_program(device.target(), parts.sources[0], parts.sinks[0], parts.op.value(),
                        {exclusive, reverse, parts.init, segments_of(parts, cuts), strategy});
  });
}

void run_reduction(const Device& device, const Extent& input, Reduction which, const Cuts& cuts,
                   ReduceStrategy strategy, Walk walk) {
  constexpr std::array names{"reduce", "count_nonzero", "popcount", "any", "all", "argmin", "argmax"};
  constexpr std::array named_builders{count_nonzero_program, popcount_program, any_program,
                                      all_program,           argmin_program,   argmax_program};
  const auto index = static_cast<std::size_t>(which);
  const std::size_t results = cuts.reduced_size(input);
  const bool empty = cuts.axis != nullptr ? cuts.axis->length() == 0 : !cuts.any() && input.size == 0;
  if (empty && (which == Reduction::argmin || which == Reduction::argmax)) {
    refuse(fmt::format("{} was given no elements", names[index]), "test for an empty input first.");
  }
  const auto walk_all = [&](Call& call) { walk(call), describe(call, cuts); };
  Dispatch call(device, names[index], {static_cast<u64>(strategy)}, walk_all);
  call->require_size(0, results, names[index]);
  call->require_no_overlap(false, names[index]);
  const u64 length = cuts.axis != nullptr ? cuts.axis->length() : input.size;
  if (which == Reduction::argmin || which == Reduction::argmax) call.keep_exact(0, last_of(length));
  if (which == Reduction::count_nonzero) call.keep_exact(0, length);
  if (which == Reduction::popcount) call.keep_exact(0, length * 64);
  call.run([&](const CallParts& parts) {
    const Segments segments = segments_of(parts, cuts);
    if (which != Reduction::reduce) {
      return named_builders[index - 1](device.target(), parts.sources[0], parts.sinks[0], {segments, strategy});
    }
    return reduce_program(device.target(), parts.sources[0], parts.sinks[0], parts.op.value(),
                          {parts.init, segments, strategy});
  });
}

void run_compaction(const Device& device, std::size_t size, Compaction which, ScanStrategy strategy, Walk walk) {
  const auto index = static_cast<std::size_t>(which);
  const char* name = std::array{"select", "nonzero", "partition"}[index];
  Dispatch call(device, name, {static_cast<u64>(strategy)}, walk);
  if (which == Compaction::partition) call->require_size(0, size, name);
  call->require_size(1, 1, name, "count");
  call->require_no_overlap(false, name);
  if (which == Compaction::nonzero) call.keep_exact(0, last_of(size));
  call.keep_exact(1, size);
  call.run([&](const CallParts& parts) {
    if (which == Compaction::nonzero) {
      return nonzero_program(device.target(), parts.sources[0], parts.sinks[0], parts.sinks[1], {strategy});
    }
    const Keep keep = parts.predicate ? Keep{.predicate = parts.predicate} : Keep{.mask = parts.sources[1]};
    const auto build = which == Compaction::select ? select_program : partition_program;
    return build(device.target(), parts.sources[0], keep, parts.sinks[0], parts.sinks[1], {strategy});
  });
}

}  // namespace upsweep::detail

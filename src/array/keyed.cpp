#include "upsweep/array/keyed.hpp"

#include "array/dispatch.hpp"
#include "upsweep/ops/keyed.hpp"

namespace upsweep::detail {
namespace {

/// The outputs from `first` up to `count`, which is the operation's count, take numbers of elements.
struct Tallies {
  std::size_t first;
  std::size_t count;
  bool may_exceed_input = false;
};

template <class Build>
void run_counted(const Device& device, const char* name, Tallies tallies, ScanStrategy strategy, Walk walk,
                 const Build& build) {
  Dispatch call(device, name, {static_cast<u64>(strategy)}, walk);
  call->require_size(tallies.count, 1, name, "count");
  call->require_no_overlap(false, name);
  for (std::size_t output = tallies.first; output <= tallies.count; ++output)
    call.keep_exact(output, tallies.may_exceed_input ? largest_whole_number(Type::i64) : call->longest);
  call.run(build);
}

}  // namespace

void run_reduce_by_key(const Device& device, ScanStrategy strategy, Walk walk) {
  run_counted(device, "reduce_by_key", {2, 2}, strategy, walk, [&](const CallParts& parts) {
    return reduce_by_key_program(device.target(), parts.sources[0], parts.sources[1], parts.sinks[0], parts.sinks[1],
                                 parts.sinks[2], parts.op.value(), {strategy});
  });
}

void run_run_lengths(const Device& device, ScanStrategy strategy, Walk walk) {
  run_counted(device, "run_lengths", {1, 2}, strategy, walk, [&](const CallParts& parts) {
    return run_lengths_program(device.target(), parts.sources[0], parts.sinks[0], parts.sinks[1], parts.sinks[2],
                               {strategy});
  });
}

void run_unique(const Device& device, ScanStrategy strategy, Walk walk) {
  run_counted(device, "unique", {1, 1}, strategy, walk, [&](const CallParts& parts) {
    return unique_program(device.target(), parts.sources[0], parts.sinks[0], parts.sinks[1], {strategy});
  });
}

void run_searchsorted(const Device& device, std::size_t keys, std::size_t queries, Side side, Walk walk) {
  Dispatch call(device, "searchsorted", {static_cast<u64>(side)}, walk);
  call->require_size(0, queries, "searchsorted");
  call->require_no_overlap(false, "searchsorted");
  call.keep_exact(0, keys);
  call.run([&](const CallParts& parts) {
    return searchsorted_program(device.target(), parts.sources[0], parts.sources[1], parts.sinks[0], {side});
  });
}

void run_repeat(const Device& device, ScanStrategy strategy, Walk walk) {
  run_counted(device, "repeat", {1, 1, true}, strategy, walk, [&](const CallParts& parts) {
    return repeat_program(device.target(), parts.sources[0], parts.sources[1], parts.sinks[0], parts.sinks[1],
                          {strategy});
  });
}

}  // namespace upsweep::detail

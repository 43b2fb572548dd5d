#include "array/dispatch.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <set>

namespace upsweep::detail {
namespace {

thread_local bool thread_is_ending = false;

/// Each thread's calls reuse one summary and its memory. Destructors of static objects run after it has gone.
thread_local struct Spare {
  ~Spare() { thread_is_ending = true; }
  std::unique_ptr<CallSummary> summary;
} spare;

void warn_if_site_keeps_compiling(const Hash& site, const Hash& key) {
  constexpr std::size_t too_many = 8;
  static std::mutex mutex;
  static auto& keys_of_site = *new std::map<Hash, std::set<Hash>>;
  const std::scoped_lock lock(mutex);
  if (keys_of_site.size() > Runtime::most_plans) keys_of_site.clear();
  std::set<Hash>& keys = keys_of_site[site];
  if (keys.size() == too_many || !keys.insert(key).second || keys.size() < too_many) return;
  std::fputs(
      "upsweep: one call keeps compiling, because a value that its lambda captures keeps changing.\n"
      "Fix: pass the value as an argument of map, and give the lambda a parameter for it.\n",
      stderr);
}

}  // namespace

Dispatch::Dispatch(const Device& device, std::string_view operation, std::array<u64, 4> options, Walk walk,
                   bool reverse)
    : runtime_(runtime_of(device)),
      operation_(operation),
      walk_(walk),
      summary_(!thread_is_ending && spare.summary ? std::move(spare.summary) : std::make_unique<CallSummary>()) {
  summary_->start(device, {hash_of(operation).low, options[0], options[1], options[2], options[3]}, reverse);
  walk(*summary_);
}

Dispatch::~Dispatch() {
  if (!thread_is_ending) spare.summary = std::move(summary_);
}

void Dispatch::keep_exact(std::size_t output, u64 most) {
  if (!summary_->may_outgrow(output, most)) return;
  checked_outputs_ |= 1U << output;
  waits_ = runtime_.can_wait();
}

CallParts Dispatch::checked_parts() const {
  CallParts parts = build_parts(*summary_, walk_);
  for (std::size_t output = 0; output < parts.sinks.size(); ++output) {
    if ((checked_outputs_ >> output & 1) == 0) continue;
    const Type type = parts.sinks[output].stored_types().back();
    const std::string message =
        fmt::format("{} gave {{}}, which its output of {} cannot hold\nFix: give the output a wider type of integers.",
                    operation_, name_of(type));
    parts.sinks[output] = parts.sinks[output].after(1, [type, message](const Record& number) {
      // The position -1 stands for none, and converts as it always does.
      trap_if(cast<i64>(number[0]) > static_cast<i64>(largest_whole_number(type)), message, number[0]);
      return number;
    });
  }
  return parts;
}

std::shared_ptr<const Plan> Dispatch::compile(const Hash& key, const Program& program, const CallParts& parts) const {
  warn_if_site_keeps_compiling(summary_->site(), key);
  return runtime_.remember(key, runtime_.compile(operation_, program, parts.buffers, parts.parameters));
}

}  // namespace upsweep::detail

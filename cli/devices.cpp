// Which devices there are, and whether one computes what it should.
#include <fmt/format.h>

#include <atomic>
#include <future>
#include <thread>

#include "base/refuse.hpp"
#include "catalog/differential.hpp"
#include "commands.hpp"
#include "progress.hpp"

namespace upsweep::cli {
namespace {

std::string indented(std::string text, std::size_t spaces) {
  for (std::size_t at = 0; (at = text.find('\n', at)) != std::string::npos;) text.insert(++at, spaces, ' ');
  return text;
}

void print_row(const catalog::Variant& variant, const catalog::Verdict& verdict) {
  const std::string outcome = !verdict.skipped.empty()   ? "skipped: " + verdict.skipped
                              : verdict.failures.empty() ? "ok"
                                                         : fmt::format("{} FAILED", verdict.failures.size());
  fmt::print("{:<30}{:>6}  {}\n", variant.id, verdict.cases, outcome);
  for (const std::string& failure : verdict.failures) fmt::print("    {}\n", indented(failure, 6));
  std::fflush(stdout);
}

std::vector<catalog::Variant> variants_with(const std::string& filter) {
  std::vector<catalog::Variant> variants;
  for (const catalog::Variant& variant : catalog::variants()) {
    if (variant.id.find(filter) != std::string::npos) variants.push_back(variant);
  }
  if (variants.empty()) {
    refuse(fmt::format("no id has '{}' in it", filter), "leave --filter out to see them all.");
  }
  return variants;
}

/// Most of the time goes into compiling, so several calls run at once.
unsigned checking_threads() { return std::clamp(std::thread::hardware_concurrency(), 2U, 16U); }

Device announce(Device device) {
  fmt::print("{}: {}\n", device.name(), device.description());
  std::fflush(stdout);
  return device;
}

bool conclude(std::size_t cases, std::size_t failures) {
  fmt::print("{} of {} cases passed\n", cases - failures, cases);
  return failures == 0;
}

}  // namespace

void list_devices() {
  const std::vector<Device> found = devices();
  for (const std::string kind : {"cuda", "cpu", "check", "vulkan"}) {
    try {
      const Device first(kind);
    } catch (const Error& error) {
      fmt::print("{:<8}missing: {}\n", kind, indented(error.what(), 8));
    }
    for (const Device& device : found) {
      if (device.name().starts_with(kind)) fmt::print("{:<7} {}\n", device.name(), device.description());
    }
  }
}

bool check(const CallFlags& flags, const std::string& filter) {
  const std::vector<catalog::Variant> variants = variants_with(filter);
  const Device device = announce(flags.device_to_use());
  fmt::print("{:<30}{:>6}\n", "id", "cases");
  std::fflush(stdout);

  // Rows come in order, whichever ends first.
  std::vector<std::packaged_task<catalog::Verdict()>> tasks;
  std::vector<std::future<catalog::Verdict>> verdicts;
  for (const catalog::Variant& variant : variants) {
    verdicts.push_back(tasks.emplace_back([&] { return catalog::conform(variant, device); }).get_future());
  }
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers(checking_threads());
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (std::size_t i = next++; i < tasks.size(); i = next++) tasks[i]();
    });
  }

  StatusLine status;
  std::size_t cases = 0, failures = 0;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    status.show(fmt::format("[{}/{}] {}", i + 1, variants.size(), variants[i].id));
    const catalog::Verdict verdict = verdicts[i].get();
    status.erase();
    print_row(variants[i], verdict);
    cases += verdict.cases, failures += verdict.failures.size();
  }
  return conclude(cases, failures);
}

bool check_at_random(const CallFlags& flags, const std::string& filter, std::size_t cases, std::size_t seed) {
  const std::vector<catalog::Variant> variants = variants_with(filter);
  const Device device = announce(flags.device_to_use());
  StatusLine status;
  const auto progress = [&](std::size_t done) { status.show(fmt::format("[{}/{}]", done, cases)); };
  const catalog::Verdict verdict =
      catalog::try_at_random(variants, device, {cases, seed, checking_threads(), progress});
  status.erase();
  if (!verdict.skipped.empty()) fmt::print("skipped: {}\n", verdict.skipped);
  for (const std::string& failure : verdict.failures) fmt::print("{}\n", indented(failure, 4));
  return conclude(verdict.cases, verdict.failures.size());
}

}  // namespace upsweep::cli

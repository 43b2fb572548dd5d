#include "catalog/conformance.hpp"

#include <fmt/format.h>

#include <set>

#include "ops/tuning.hpp"
#include "runtime/runtime.hpp"

namespace upsweep::catalog {
namespace {

std::set<std::size_t> sizes_for(const Device& device, bool every_size) {
  const Target& target = device.target();
  const bool interpreted = device.name() == "check";
  const std::size_t first_class = std::max<u64>(tuning::length_class(target, 0), 3);
  const std::size_t several = first_class + (interpreted ? 1 : 3) * tile_size(target, first_class + 1) + 3;
  const bool is_software = runtime_of(device).is_software();
  if (is_software && !every_size) return {several};  // Another size is another kernel, compiled slowly.
  std::set<std::size_t> sizes{17, several};
  if (!every_size) return sizes;

  const std::size_t tiles = round_up(several, tile_size(target, several));
  sizes.insert({0, 1, first_class, first_class + 1, tiles - 1, tiles, tiles + 1});
  // The later classes take too long where a CPU stands in for a GPU.
  if (interpreted || is_software) return sizes;
  for (u64 end = tuning::length_class(target, first_class + 1); end < target.max_narrow_length;
       end = tuning::length_class(target, end + 1)) {
    sizes.insert({end, end + 1});
  }
  return sizes;
}

std::string describe(const HostArray& array) {
  return fmt::format("{}{}", name_of(array.type), dynamic::shape_text(array.shape));
}

bool is_known_answer(const Answer& answer, const std::vector<double>& known) {
  std::vector<double> all;
  for (const HostArray& part : answer) std::ranges::copy(part.values<double>(), std::back_inserter(all));
  return all == known;
}

/// The first difference, if there is one.
std::optional<std::string> difference(const Answer& actual, const Answer& expected) {
  for (std::size_t part = 0; part < expected.size(); ++part) {
    const HostArray &got = actual.at(part), &wanted = expected[part];
    if (got.type != wanted.type || got.shape != wanted.shape) {
      return fmt::format("the result is {}, not {}", describe(got), describe(wanted));
    }
    const auto byte = std::ranges::mismatch(got.bytes, wanted.bytes).in1;
    if (byte == got.bytes.end()) continue;
    const std::size_t i = static_cast<std::size_t>(byte - got.bytes.begin()) / size_of(got.type);
    return fmt::format("element {}{} is {}, not {}", i, part == 0 ? "" : fmt::format(" of result {}", part + 1),
                       scalar_to_string(got.type, got.bits(i)), scalar_to_string(got.type, wanted.bits(i)));
  }
  return {};
}

}  // namespace

std::size_t tile_size(const Target& target, u64 length) {
  const Size size = Size::parameter("n", {.most = tuning::length_class(target, length)});
  return tuning::scan_tiling(target, Buffer::input("in", layout_of<u32>(), size), Monoid(Op::add, {Type::u32}))
      .tile_size();
}

bool is_offered(const Variant& variant, const Device& device) {
  return variant.strategy != "chained" || device.target().forward_progress;
}

std::optional<std::string> find_fault(const Variant& variant, Problem problem, const Device& device, const Defer& defer,
                                      const std::vector<double>* known) try {
  problem.keywords.strategy = variant.strategy;
  const Answer expected = variant.entry.reference(problem);
  if (known != nullptr && !is_known_answer(expected, *known)) return "the reference misses it";
  if (defer && variant.operation.ends_at_count()) problem.keywords.capacity = expected[0].size() + 1;
  return difference(solve(variant.operation, problem, device, defer), expected);
} catch (const Error& error) {
  return error.what();
}

Verdict conform(const Variant& variant, const Device& device, const Defer& defer) {
  if (!is_offered(variant, device)) return {.skipped = "this device may starve a group"};
  Verdict verdict;
  const auto hold = [&](const std::string& what, Problem problem, const std::vector<double>* known) {
    ++verdict.cases;
    if (const auto found = find_fault(variant, std::move(problem), device, defer, known))
      verdict.failures.push_back(fmt::format("{}: {}", what, *found));
  };
  std::size_t number = 0;
  for (const KnownAnswer& known : variant.entry.known) {
    ++number;
    if (!defer && takes(variant.strategy, known))
      hold(fmt::format("known answer {}", number), known.problem, &known.result);
  }
  for (const Family& family : variant.entry.families) {
    if (!takes(variant.strategy, family)) continue;
    for (const std::size_t size : sizes_for(device, family.every_size && !defer)) {
      std::mt19937_64 random(size);
      hold(fmt::format("{}, size {}", family.name, size), family.make(size, random), nullptr);
    }
  }
  return verdict;
}

}  // namespace upsweep::catalog

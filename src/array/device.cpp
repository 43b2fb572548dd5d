#include "upsweep/array/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/refuse.hpp"
#include "runtime/runtime.hpp"

namespace upsweep {
namespace {

using detail::Runtime;

constexpr int most_unusable_gpus = 4;

detail::Shared open(std::string_view name) {
  const std::string kind(name.substr(0, name.find(':')));
  const std::string_view number = kind == name ? "0" : name.substr(kind.size() + 1);
  int ordinal = -1;
  const char* parsed = std::from_chars(number.data(), number.data() + number.size(), ordinal).ptr;
  const bool known = kind == "cuda" || kind == "vulkan" ? ordinal >= 0 && parsed == number.data() + number.size()
                                                        : name == "cpu" || name == "check";
  if (!known) {
    refuse(fmt::format("there is no kind of device called '{}'", name),
           "use cuda, cuda:N, vulkan, vulkan:N, cpu or check.");
  }
  const std::string canonical = ordinal == 0 ? kind : fmt::format("{}:{}", kind, ordinal);

  // Never destroyed: at exit, arrays in other static objects may still need their device.
  static auto& opened = *new std::map<std::string, detail::Shared>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!opened.contains(canonical)) {
    opened.emplace(canonical,
                   new Runtime(canonical, kind == "check" ? open_checker({}, 0) : open_module(kind, ordinal)));
  }
  return opened.at(canonical);
}

std::optional<Device> try_open(std::string_view name) {
  try {
    return Device(name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Device::Device(std::string_view name) : runtime_(open(name)) {}

Device Device::best() {
  static const std::string_view name = [] {
    for (const char* kind : {"cuda", "vulkan"}) {
      if (const std::optional<Device> gpu = try_open(kind); gpu && runtime_of(*gpu).beats_cpu()) return kind;
    }
    return "cpu";
  }();
  return Device(name);
}

Device Device::check(const Target& target, u64 seed) {
  return Runtime::open<Device>("check", open_checker(target, seed));
}

Runtime& runtime_of(const Device& device) { return static_cast<Runtime&>(*device.runtime_.get()); }

const std::string& Device::name() const { return runtime_of(*this).name(); }
std::string Device::description() const { return runtime_of(*this).description(); }
const Target& Device::target() const { return runtime_of(*this).target(); }
void Device::synchronize() const { runtime_of(*this).wait(); }
u64 Device::scratch_bytes() const { return runtime_of(*this).scratch_bytes(); }
void Device::free_scratch() const { runtime_of(*this).free_scratch(); }

std::vector<Device> devices() {
  std::vector<Device> found;
  if (const std::optional<Device> cpu = try_open("cpu")) found.push_back(*cpu);
  // One GPU that cannot be used must not hide the next.
  for (const char* kind : {"cuda", "vulkan"}) {
    for (int ordinal = 0, misses = 0; misses < most_unusable_gpus; ++ordinal) {
      const std::optional<Device> gpu = try_open(fmt::format("{}:{}", kind, ordinal));
      if (gpu) found.push_back(*gpu);
      misses = gpu ? 0 : misses + 1;
    }
  }
  std::ranges::stable_partition(found, [](const Device& device) { return runtime_of(device).beats_cpu(); });
  found.emplace_back("check");
  return found;
}

}  // namespace upsweep

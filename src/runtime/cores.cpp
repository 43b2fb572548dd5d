#include "runtime/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <thread>

namespace upsweep {
namespace {

/// Version 2 of control groups has both numbers in one file, and version 1 has a file for each. With no limit, the
/// first is "max" or -1.
std::optional<u32> quota_in(const std::filesystem::path& folder) {
  i64 quota = 0, period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return {};
  return static_cast<u32>(std::min<i64>(divide_up(quota, period), 1 << 20));
}

}  // namespace

std::optional<u32> cpu_quota(const std::filesystem::path& root) {
  std::optional<u32> least;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group;
       std::getline(std::getline(std::getline(groups, id, ':'), controllers, ':'), group);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A parent's quota binds too. A container may see its own group at the top, whatever the path says.
    for (std::filesystem::path path = std::filesystem::path(group).relative_path();; path = path.parent_path()) {
      if (const std::optional<u32> quota = quota_in(root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu") / path))
        least = std::min(*quota, least.value_or(*quota));
      if (path.empty()) break;
    }
  }
  return least;
}

u32 available_cores() {
  static const u32 cores = [] {
    cpu_set_t mask;
    const u32 allowed =
        sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : std::thread::hardware_concurrency();
    return std::max(std::min(allowed, cpu_quota("/").value_or(allowed)), 1U);
  }();
  return cores;
}

}  // namespace upsweep

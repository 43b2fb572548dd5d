// The number of threads: its default, its setting, and that no result depends on it.
#include "runtime/cores.hpp"

#include <unistd.h>

#include <fstream>
#include <map>

#include "support.hpp"

namespace upsweep::test {
namespace {

std::optional<u32> quota_of(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() + "upsweep-root-" + std::to_string(getpid());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const std::optional<u32> quota = cpu_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(CpuQuota, IsTheTightestOfAnyVersionRoundedUp) {
  const std::string groups = "proc/self/cgroup", top = "sys/fs/cgroup/";
  EXPECT_EQ(quota_of({}), std::nullopt);
  EXPECT_EQ(quota_of({{groups, "0::/"}, {top + "cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota_of({{groups, "0::/"}, {top + "cpu.max", "250000 100000"}}), 3);
  EXPECT_EQ(
      quota_of(
          {{groups, "0::/pod/app"}, {top + "pod/cpu.max", "5000 100000"}, {top + "pod/app/cpu.max", "400000 100000"}}),
      1);
  const std::string old_groups = "5:cpuset:/other\n4:cpu,cpuacct:/docker/unseen";
  for (const auto& [quota, cores] : {std::pair{"-1", std::optional<u32>()}, {"200000", 2}}) {
    EXPECT_EQ(
        quota_of(
            {{groups, old_groups}, {top + "cpu/cpu.cfs_quota_us", quota}, {top + "cpu/cpu.cfs_period_us", "100000"}}),
        cores);
  }
}

class Threads : public testing::Test {
 protected:
  ~Threads() override { set_num_threads(before_); }

 private:
  int before_ = get_num_threads();
};

TEST_F(Threads, CanBeSetWithinLimits) {
  set_num_threads(3);
  EXPECT_EQ(get_num_threads(), 3);
  EXPECT_TRUE(mentions(Device("cpu").description(), {"3 threads"}));
  for (const int count : {0, -1, 1025})
    EXPECT_TRUE(mentions(error_of(ErrorKind::argument, [&] { set_num_threads(count); }), {"from 1 to 1024"}));
  EXPECT_EQ(get_num_threads(), 3);
}

/// Several float results, one after another.
std::vector<float> float_results(const Device& device, std::size_t size) {
  const Array values(device, random_vector(size, [](u32 word) { return static_cast<float>(word % 2001) / 7 - 100; }));
  const Array<u64> offsets(device, {0, 5, size / 3, size - 40, size});
  const auto places = map([](auto i) { return i * i % 1000U; }, counting<u32>(size));
  const Array<float> slots(device, std::vector<float>(1000));
  scatter(values, places, slots, {.op = Op::add, .deterministic = true});
  std::vector<float> all;
  const auto add = [&](const auto& result) { std::ranges::copy(result.to_vector(), std::back_inserter(all)); };
  add(slots);
  add(reduce(values));
  add(scan(values));
  add(reduce(values, {.offsets = offsets}));
  add(scan(values, {.offsets = offsets}));
  for (const int axis : {0, 1}) {
    add(reduce(values, {.axis = Axis({size / 20, 20}, axis)}));
    add(scan(values, {.axis = Axis({size / 20, 20}, axis)}));
  }
  add(reduce_by_key(map([](auto i) { return i / 900U; }, counting<u32>(size)), values).results);
  return all;
}

TEST_F(Threads, ChangeNoBit) {
  const Device cpu("cpu");
  for (const std::size_t size : {60'000, 3'000'000}) {
    set_num_threads(1);
    const std::vector<float> alone = float_results(cpu, size);
    for (const int count : {2, 7}) {
      set_num_threads(count);
      EXPECT_TRUE(same(float_results(cpu, size), alone)) << count << " threads";
    }
  }
}

TEST_F(Threads, NorDoesTheNumberOfCores) {
  const auto on_cores = [](u32 cores) {
    return float_results(Device::check({.subgroup_size = 1, .processors = cores, .cache_bytes = 256, .serial = true}),
                         3000);
  };
  EXPECT_TRUE(same(on_cores(1), on_cores(13)));
}

}  // namespace
}  // namespace upsweep::test

// Built with ThreadSanitizer, as are the runtime, its caches and the checker.
#include <gtest/gtest.h>

#include <barrier>
#include <filesystem>
#include <thread>

#include "runtime/kernel_cache.hpp"
#include "upsweep/upsweep.hpp"

namespace upsweep {
namespace {

void on_eight_threads(const std::function<void(int)>& body) {
  std::barrier start(8);
  std::vector<std::jthread> threads;
  for (int id = 0; id < 8; ++id) threads.emplace_back([&, id] { start.arrive_and_wait(), body(id); });
}

Device small_checker() {
  return Device::check(
      {.subgroup_size = 4, .max_group_size = 8, .processors = 2, .shared_bytes = 8192, .register_bytes = 2048});
}

TEST(Threads, OpenOneDeviceAndMakeTheSameFirstCall) {
  on_eight_threads([](int id) { EXPECT_EQ(reduce(constant(id, 10), {.device = Device("check")}).get(), 10 * id); });
}

TEST(Threads, ShareADeviceItsScratchAndItsArrays) {
  const Device device = small_checker();
  const Array<int> ones(device, std::vector(400, 1));
  const Scalar<int> replayed(device);
  const Recording shared(device, [&] { reduce(ones, replayed); });
  on_eight_threads([&](int id) {
    for (int size = 100 + id; size < 400; size += 150) {
      const Array<int> own = ones.slice(0, size);
      EXPECT_EQ(sort(scan(own), {.descending = true}).to_vector()[0], size);
      const Scalar<int> total(device);
      Recording(device, [&] { reduce(own, total); }).replay();
      shared.replay();
      device.free_scratch();
      EXPECT_EQ(total.get() + replayed.get(), size + 400);
      EXPECT_THROW(Array<int>(device, std::size_t{1} << 40), Error);
    }
  });
}

TEST(Threads, HaveTheirOwnDevicesAndFaults) {
  on_eight_threads([](int id) {
    const Array<int> values(small_checker(), {id, 1});
    EXPECT_THROW((void)gather(values, constant(2, 1), {.bounds = Bounds::raise}), Error);
    EXPECT_EQ(reduce(values).get(), id + 1);
  });
}

/// Stands for a kernel, and shows the binary that it was loaded from.
struct Loaded final : CompiledKernel {
  explicit Loaded(std::string from) : binary(std::move(from)) {}
  void launch(const Backend& /*stream*/, u32 /*groups*/, std::span<u64> /*arguments*/) const override {}

  std::string binary;
};

TEST(Threads, CompileEachKernelOnceAndShareTheDisk) {
  const std::string folder = testing::TempDir() + "upsweep-threads-" + std::to_string(getpid());
  setenv("UPSWEEP_CACHE_DIR", folder.c_str(), 1);
  std::atomic<int> compiles = 0;
  const auto fill = [&](KernelCache& cache) {
    for (int kernel = 0; kernel < 20; ++kernel) {
      const auto loaded = cache.get(
          std::to_string(kernel), [&](const std::string& source, const Hash&) { return ++compiles, source + "!"; },
          [](const std::string& binary, const Hash&) { return std::make_shared<Loaded>(binary); });
      EXPECT_EQ(static_cast<const Loaded&>(*loaded).binary, std::to_string(kernel) + "!");
    }
  };
  KernelCache one("test");
  on_eight_threads([&](int) { fill(one); });
  on_eight_threads([&](int) { fill(*std::make_unique<KernelCache>("test")); });
  EXPECT_EQ(compiles, 20);
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace upsweep

// What a call costs, and how it behaves among threads and across a fork.
#include <oneapi/tbb/task_group.h>
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <fstream>
#include <set>
#include <thread>

#include "ops/tuning.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/kernel_cache.hpp"
#include "support.hpp"

namespace {
thread_local std::size_t allocations = 0;
}

// The sanitizers bring their own.
#ifndef __SANITIZE_ADDRESS__
void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
#endif

namespace upsweep::test {
namespace {

using Runtime = OnDevice;
INSTANTIATE_ON(Runtime, hardware_devices());

TEST_P(Runtime, ANewLengthOrScalarAllocatesNothing) {
  if (device.name() == "vulkan" && std::getenv("VK_INSTANCE_LAYERS") != nullptr) GTEST_SKIP() << "layers allocate";
  const Array in(device, random_words(1000)), out(device, random_words(1000));
  const Scalar<i64> count(device);
  const auto calls = [&](u32 size) {
    const auto scaled = map([](auto x, auto factor) { return x * factor; }, in.slice(0, size), size);
    scan(scaled, out.slice(0, size), {.init = size});
    reduce(unit_spans(size), into(count, [](auto span) { return span.second; }), join_spans);
    select(scaled, [](auto x) { return x > 5; }, out, count);
    const auto follow = [](auto x, auto next) {
      return loop([](auto at) { return at < 1000; }, [&](auto at) { return next[at] | 1024; }, x);
    };
    copy(map(follow, scaled, table(scaled)), out.slice(0, size));
  };
  calls(1000);
  const std::size_t before = allocations;
  for (u32 size = 1; size < 1000; size += 7) calls(size);
  EXPECT_EQ(allocations, before);
}

TEST_P(Runtime, AThousandLengthsFallInAHandfulOfClasses) {
  std::set<u64> classes;
  for (int i = 0; i < 1000; ++i) {
    const auto length = static_cast<u64>(std::exp2(i * 0.04));
    classes.insert(tuning::length_class(device.target(), length));
    EXPECT_GE(*classes.rbegin(), length);
  }
  EXPECT_LE(classes.size(), 5);
}

TEST_P(Runtime, FirstCallsFromEightThreads) {
  std::barrier start(8);
  std::vector<std::jthread> threads;
  for (i64 id = 0; id < 8; ++id) {
    threads.emplace_back([&, id] {
      start.arrive_and_wait();
      for (i64 size = 300'000 + id; size < 300'200; size += 10) {
        const auto sevens = map([](auto x) { return x * 7; }, constant(id, size));
        EXPECT_EQ(reduce(scan(sevens, {.device = GetParam().open()}), Op::max).get(), 7 * id * size);
      }
    });
  }
}

TEST_P(Runtime, AForkedChildGetsAnAnswerOrAClearError) {
  constexpr std::size_t size = 1 << 22;
  EXPECT_EQ(reduce(constant(1, size), {.device = device}).get(), size);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(reduce(scan(constant(u16{1}, size), {.device = device}), Op::max).get() == 65535 ? 0 : 1);
    } catch (const Error& error) {
      _exit(mentions(error.what(), {"forked", "Fix: "}) ? 2 : 1);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  ASSERT_TRUE(WIFEXITED(status));
  EXPECT_EQ(WEXITSTATUS(status), device.name() == "cpu" ? 0 : 2);
}

TEST(Cpu, FinishesItsWorkInsideACancelledTask) {
  const Scalar<int> total(Device("cpu"), 0);
  tbb::task_group tasks;
  tasks.run_and_wait([&] {
    tasks.cancel();
    reduce(constant(1, 1 << 22), total);
  });
  EXPECT_EQ(total.get(), 1 << 22);
}

TEST(Cpu, WorksInTheDestructorOfAStaticObject) {
  struct SumsAtExit {
    static int sum() { return reduce(Array<int>(Device("cpu"), {3, 4})).get(); }
    ~SumsAtExit() { _exit(sum()); }
  };
  const auto sum_then_exit = [] {
    static const SumsAtExit at_exit;
    std::exit(SumsAtExit::sum() + 1);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(sum_then_exit(), testing::ExitedWithCode(7), "");
}

TEST(Recompiling, WarnsOnceAboutACaptureThatKeepsChanging) {
  const Array<int> one(Device::check(tiny_gpu(1)), {1});
  const auto warnings = [&](const auto& scaled) {
    testing::internal::CaptureStderr();
    for (int factor = 0; factor < 20; ++factor) EXPECT_EQ(reduce(scaled(factor)).get(), factor);
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(warnings([&](int factor) { return map([](auto x, auto a) { return x * a; }, one, factor); }), "");
  const std::string warned = warnings([&](int factor) { return map([factor](auto x) { return x * factor; }, one); });
  EXPECT_TRUE(mentions(warned, {"keeps compiling", "Fix: pass the value as an argument"}));
  EXPECT_EQ(warned.find("upsweep:"), warned.rfind("upsweep:"));
}

TEST(DiskCaches, EvictTheLeastRecentlyUsedAndOnlyTheirOwnFiles) {
  const std::filesystem::path folder = testing::TempDir() + "upsweep-cache-" + std::to_string(getpid());
  const DiskCache cache(folder, 2500);
  const std::string binary(1000, 'x');
  const auto later = [] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
  cache.write({1, 0}, binary), later();
  std::ofstream(folder / "notes.txt") << std::string(5000, 'y');
  cache.write({2, 0}, binary), later();
  EXPECT_EQ(cache.read({1, 0}), binary);
  later(), cache.write({3, 0}, binary);
  EXPECT_EQ(cache.read({1, 0}), binary);
  EXPECT_EQ(cache.read({2, 0}), std::nullopt);
  EXPECT_EQ(cache.read({3, 0}), binary);
  EXPECT_TRUE(exists(folder / "notes.txt"));
  remove_all(folder);
}

TEST(DiskCaches, StayNearTheirLimitWithoutEvictingOnEveryWrite) {
  const std::filesystem::path folder = testing::TempDir() + "upsweep-full-cache-" + std::to_string(getpid());
  constexpr std::ptrdiff_t room = 256;
  const DiskCache cache(folder, room * 1064);  // A file has 64 bytes of checksum.
  const auto files = [&] { return std::distance(std::filesystem::directory_iterator(folder), {}); };
  std::set<std::ptrdiff_t> counts;
  for (int i = 0; i < room + 100; ++i) {
    cache.write(hash_of(std::to_string(i)), std::string(1000, 'x'));
    if (i >= room) counts.insert(files());
  }
  EXPECT_EQ(*counts.begin(), room);
  EXPECT_GT(*counts.rbegin(), room);
  EXPECT_LT(*counts.rbegin(), room + room / 8);
  remove_all(folder);
}

/// Stands for a kernel, and shows the binary that it was loaded from.
struct Loaded final : CompiledKernel {
  explicit Loaded(std::string from) : binary(std::move(from)) {}
  void launch(const Backend& /*stream*/, u32 /*groups*/, std::span<u64> /*arguments*/) const override {}

  std::string binary;
};

TEST(KernelCaches, UnloadWhatNothingHoldsOnceTheyAreFull) {
  KernelCache cache("a test");
  const auto get = [&](std::size_t number) {
    return cache.get(
        std::to_string(number), [](const std::string& source, const Hash&) { return source; },
        [](const std::string& binary, const Hash&) { return std::make_shared<Loaded>(binary); });
  };
  const auto held = get(0);
  const std::weak_ptr dropped = get(1);
  for (std::size_t number = 2; number < KernelCache::most_kernels; ++number) get(number);
  EXPECT_FALSE(dropped.expired());
  get(KernelCache::most_kernels);
  EXPECT_TRUE(dropped.expired());
  EXPECT_EQ(get(0), held);
  EXPECT_EQ(static_cast<const Loaded&>(*get(1)).binary, "1");
}

}  // namespace
}  // namespace upsweep::test

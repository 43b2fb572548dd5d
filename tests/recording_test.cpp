// Inside an application, on any device: its memory, recorded chains, and a long life.
#include <malloc.h>

#include <thread>

#include "catalog/conformance.hpp"
#include "support.hpp"

namespace upsweep::test {
namespace {

using Recorded = OnDevice;
INSTANTIATE_ON(Recorded, all_devices());

TEST_P(Recorded, AChainSeesNewElementsAndLengths) {
  const std::size_t size = medium_size();
  const Array<u32> in(device, size), bins(device, 4);
  const Scalar<i64> length(device);
  const Scalar<u32> total(device, 99);
  const auto odd = [](auto x) { return (x & 1) != 0; };
  std::optional<Counted<u32>> sums;
  const Recording chain(device, [&] {
    const Counted<u32> kept = select(take(in, length), odd);  // Only the recording keeps this.
    sums = scan(kept);
    bincount(map([](auto x) { return x >> 30; }, kept), bins);
    reduce(kept, total);
  });
  EXPECT_EQ(total.get(), 99) << "recording runs nothing";

  for (const std::size_t used : {size, std::size_t{0}, size / 3}) {
    std::vector<u32> words = random_words(size, used), expected_bins(4);
    in.write(words), length.write(std::vector{static_cast<i64>(used)});
    device.free_scratch();
    (void)scan(in);
    chain.replay();
    words.resize(used);
    std::erase_if(words, std::not_fn(odd));
    for (const u32 word : words) ++expected_bins[word >> 30];
    reference::scan(words, words);
    EXPECT_TRUE(same(sums->to_vector(), words));
    EXPECT_EQ(bins.to_vector(), expected_bins);
    EXPECT_EQ(total.get(), words.empty() ? 0 : words.back());
  }
}

TEST_P(Recorded, ARecordingMayReplayAnother) {
  const Array<u32> values(device, {1, 1, 1});
  const Recording twice(device,
                        [&, once = Recording(device, [&] { scan(values, values); })] { once.replay(), once.replay(); });
  twice.replay();
  EXPECT_EQ(values.to_vector(), (std::vector<u32>{1, 3, 6}));
}

TEST_P(Recorded, AFaultComesAfterItsReplay) {
  const Array<int> values(device, {5, 6}), index(device, {2}), out(device, 1);
  const Recording fetch(device, [&] { gather(values, index, out, {.bounds = Bounds::raise}); });
  EXPECT_TRUE(mentions(error_of(ErrorKind::index, [&] { fetch.replay(), device.synchronize(); }), {"index 2"}));
  index.write(std::vector{1});
  fetch.replay();
  EXPECT_EQ(out.to_vector(), std::vector{6});
}

TEST_P(Recorded, AWaitIsRefusedAndOtherThreadsGoOn) {
  const Array<int> values(device, {5, 6});
  const auto work = [&] {
    std::thread([&] { EXPECT_EQ(reduce(values).get(), 11); }).join();
    (void)reduce(values).get();
  };
  EXPECT_TRUE(
      mentions(error_of(ErrorKind::argument, [&] { Recording(device, work); }), {"waited", "Fix: read results after"}));
  EXPECT_EQ(reduce(values).get(), 11);
}

TEST(Recordings, EveryOperationReplays) {
  const Device device = Device::check(tiny_gpu(4));
  const catalog::Defer record = [&](const auto& call) { return [made = Recording(device, call)] { made.replay(); }; };
  for (const catalog::Variant& variant : catalog::variants()) {
    if (variant.strategy != "automatic") continue;
    EXPECT_EQ(conform(variant, device, record).failures, std::vector<std::string>()) << variant.id;
  }
}

TEST(Wrap, HostContainersAreUsedWhereTheyLie) {
  const std::vector<int> given{3, 1, 2};
  std::vector<int> sums(4, -1);
  scan(wrap(given), wrap(std::span(sums).subspan(1)));
  EXPECT_EQ(sums, (std::vector{-1, 3, 4, 6}));
  sort_into(wrap(sums), wrap(sums), {.descending = true});
  EXPECT_EQ(sums, (std::vector{6, 4, 3, -1}));
  EXPECT_EQ(wrap(sums).data(), sums.data());
  EXPECT_EQ(reduce(wrap(std::span<int>())).get(), 0);
  static_assert(!Output<decltype(wrap(given))>);
}

TEST(Wrap, RefusesWhatTheDeviceCannotUse) {
  std::array<u64, 2> words{};
  const auto refusal = [](const char* device, void* address) {
    return error_of(ErrorKind::argument, [&] { wrap(Device(device), static_cast<u32*>(address), 1); });
  };
  EXPECT_TRUE(mentions(refusal("check", words.data()), {"check cannot reach 1 element", "copy it into an Array"}));
  EXPECT_TRUE(mentions(refusal("cpu", nullptr), {"cpu cannot reach"}));
  EXPECT_TRUE(mentions(refusal("cpu", reinterpret_cast<char*>(words.data()) + 1), {"multiple of 4 bytes"}));
}

using LongLife = OnDevice;
INSTANTIATE_ON(LongLife, hardware_devices());

TEST_P(LongLife, AMillionCallsLeakNothing) {
#ifdef __SANITIZE_ADDRESS__
  constexpr int calls = 10'000;  // Its own checker finds any leak.
#else
  const int calls = device.name() == "vulkan" ? 50'000 : 1'000'000;  // A submission takes tens of microseconds.
#endif
  const Array in(device, random_words(64));
  const auto churn = [&](int count) {
    for (int i = 0; i < count; i += 2) (void)reduce(scan(in.slice(i % 64)));
    for (int i = 0; i < count / 1000; ++i) Recording(device, [&] { (void)scan(in); }).replay();
    device.synchronize();
    return std::pair{mallinfo2().uordblks + mallinfo2().hblkhd, device.scratch_bytes()};
  };
  const auto [heap_before, scratch_before] = churn(calls / 10);
  const auto [heap_after, scratch_after] = churn(calls);
  EXPECT_LT(heap_after, heap_before + calls / 2);
  EXPECT_EQ(scratch_after, scratch_before);
}

}  // namespace
}  // namespace upsweep::test

// A device keeps a bounded number of programs, and work goes on when one of them has been dropped.
#include "runtime/runtime.hpp"
#include "support.hpp"

namespace upsweep::test {
namespace {

using Plans = OnDevice;
INSTANTIATE_ON(Plans, hardware_devices());

TEST_P(Plans, PastTheirBoundTheLeastUsedAreDroppedButRecordingsStillRun) {
  detail::PlanCache& plans = runtime_of(device).plans();
  const std::weak_ptr unused = plans.remember({1, 2}, {}), used = plans.remember({3, 4}, {});
  const Array<u64> out(device, 1);
  const auto add = [&](u64 step) { copy(map([step](auto x) { return x + step; }, out), out); };
  copy(constant(u64{0}, 1), out);
  const Recording recorded(device, [&] { add(1'000'000); });
  constexpr u64 calls = detail::PlanCache::most_plans + 20;
  for (u64 step = 1; step <= calls; ++step) add(step), plans.recall({3, 4});
  EXPECT_TRUE(unused.expired());
  EXPECT_FALSE(used.expired());
  add(1);
  recorded.replay();
  EXPECT_EQ(out.to_vector()[0], calls * (calls + 1) / 2 + 1'000'001);
}

}  // namespace
}  // namespace upsweep::test

// The tuning was measured on one kind of card. On others, what follows from their facts must at least fit them.
#include "catalog/recorder.hpp"
#include "ir/facts.hpp"
#include "support.hpp"

namespace upsweep::test {
namespace {

struct Card {
  const char* name;
  Target target;
};

Card card(const char* name, u32 subgroup_size, u32 max_group_size, u32 processors, u32 shared_kib, bool progress) {
  return {name,
          {.subgroup_size = subgroup_size,
           .max_group_size = max_group_size,
           .processors = processors,
           .shared_bytes = shared_kib * 1024,
           .forward_progress = progress}};
}

struct Tuning : testing::TestWithParam<Card> {};
INSTANTIATE_TEST_SUITE_P(, Tuning,
                         testing::Values(card("turing", 32, 1024, 40, 64, true), card("ada", 32, 1024, 128, 99, true),
                                         card("rdna", 32, 1024, 48, 64, false), card("gcn", 64, 1024, 64, 32, false),
                                         card("intel", 16, 512, 32, 48, false), card("phone", 16, 128, 4, 16, false)),
                         [](const auto& each) { return each.param.name; });

template <class T>
void call_everything(const Device& gpu, std::size_t size) {
  const Array<T> values(gpu, size), out(gpu, size);
  const Array<u32> keys(gpu, size), few(gpu, 9), many(gpu, size / 4);
  scan(values, out);
  scan(values, out, {.offsets = many});
  (void)reduce(values);
  (void)reduce(values, {.offsets = few});
  (void)reduce(values, {.offsets = many});
  (void)reduce(values, {.axis = Axis({4, size / 64, 16}, 1)});
  (void)partition(values, Array<bool>(gpu, size));
  (void)reduce_by_key(keys, values);
  (void)sort(keys, values);
  (void)sort(keys, values, {.offsets = many});
  (void)repeat(values, keys, {.capacity = size});
  scatter(values, keys, out);
  if constexpr (std::is_integral_v<T>) {
    (void)sort(values);
    (void)top_k(values, 100);
    for (const std::size_t bins : {200, 1 << 20}) (void)bincount(values, bins);
  }
}

TEST_P(Tuning, EveryKernelFitsAndLongInputsOccupyTheCard) {
  const Target& target = GetParam().target;
  for (const std::size_t size : {1 << 10, 1 << 18, 1 << 28}) {
    for (const auto call : {call_everything<std::uint8_t>, call_everything<std::array<std::uint64_t, 2>>}) {
      for (const auto& launch : catalog::record(target, [&](const Device& gpu) { call(gpu, size); })) {
        SCOPED_TRACE(launch.kernel.name + " on " + std::to_string(size));
        EXPECT_LE(ir::shared_bytes(launch.kernel), target.shared_bytes);
        EXPECT_LE(launch.kernel.group_size, target.max_group_size);
        EXPECT_EQ(launch.kernel.group_size % target.subgroup_size, 0);
      }
    }
  }
  const auto sum = [](const Device& gpu) { (void)reduce(Array<u32>(gpu, 1 << 28)); };
  EXPECT_GE(catalog::record(target, sum).back().groups, target.processors);
}

}  // namespace
}  // namespace upsweep::test

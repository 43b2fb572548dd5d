// The tuning was measured on one kind of card. On others, what follows from their facts must at least fit them.
#include <fmt/format.h>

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

/// The figures are those of NVIDIA's table of compute capabilities. Each group takes a kibibyte more than it asks for.
Card nvidia(const char* name, u32 processors, u32 resident_lanes, u32 processor_kib, u32 l2_mib) {
  return {name,
          {.processors = processors,
           .shared_bytes = (processor_kib - (processor_kib > 64 ? 1 : 0)) * 1024,
           .resident_lanes = resident_lanes,
           .processor_shared_bytes = processor_kib * 1024,
           .l2_bytes = l2_mib << 20}};
}

const auto nvidia_cards = testing::Values(nvidia("t4", 40, 1024, 64, 4), nvidia("a100", 108, 2048, 164, 40),
                                          nvidia("rtx4090", 128, 1536, 100, 72), nvidia("h100", 132, 2048, 228, 50),
                                          nvidia("b200", 148, 2048, 228, 126));

struct Occupancy : testing::TestWithParam<Card> {};
INSTANTIATE_TEST_SUITE_P(, Occupancy, nvidia_cards, [](const auto& each) { return each.param.name; });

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

TEST_P(Occupancy, ProcessorsHoldTheGroupsThatEachScheduleCountsOn) {
  const Target& target = GetParam().target;
  const u32 reserved = target.processor_shared_bytes - target.shared_bytes;
  for (const auto call : {call_everything<std::uint8_t>, call_everything<u32>, call_everything<std::array<u64, 2>>}) {
    for (const auto& [kernel, groups, lengths] :
         catalog::record(target, [&](const Device& gpu) { call(gpu, 1 << 28); })) {
      const u64 shared = ir::shared_bytes(kernel);
      SCOPED_TRACE(
          fmt::format("{}: {} groups of {} lanes and {} bytes", kernel.name, groups, kernel.group_size, shared));
      ASSERT_LE(shared, target.shared_bytes);
      if (groups < target.processors) continue;
      const u64 resident = std::min<u64>(target.resident_lanes / kernel.group_size,
                                         target.processor_shared_bytes / std::max<u64>(shared + reserved, 1));
      // A kernel that asks for more groups than fit gives up registers for nothing.
      EXPECT_GE(resident, kernel.groups_per_processor);
      EXPECT_GE(resident * kernel.group_size, 256);
    }
  }
  const auto sum = [](const Device& gpu) { (void)reduce(Array<u32>(gpu, 1 << 28)); };
  const catalog::RecordedLaunch launch = catalog::record(target, sum).back();
  EXPECT_EQ(launch.groups * launch.kernel.group_size % (target.processors * target.resident_lanes), 0) << "whole waves";
}

TEST(Facts, WithoutSharedAtomicsOf64BitsAHistogramUsesGlobalOnes) {
  Target target = tiny_gpu(4);
  target.shared_atomics_64 = false;
  const auto weigh = [](const Device& gpu, const Array<i64>& sums) {
    bincount(map([](auto i) { return i % 4; }, counting<int>(1000)), constant(i64{1} << 40, 1000), sums,
             {.device = gpu});
  };
  const Array<i64> sums(Device::check(target), 3);
  weigh(sums.device(), sums);
  EXPECT_EQ(sums.to_vector(), std::vector<i64>(3, i64{250} << 40));
  for (const auto& launch : catalog::record(target, [&](const Device& gpu) { weigh(gpu, {gpu, std::size_t{3}}); })) {
    for (const ir::Instruction& instruction : launch.kernel.instructions) {
      if (!has(instruction.opcode, ir::atomic) || size_of(instruction.type) < 8) continue;
      EXPECT_NE(launch.kernel.buffers[instruction.buffer]->storage, ir::Storage::shared);
    }
  }
}

}  // namespace
}  // namespace upsweep::test

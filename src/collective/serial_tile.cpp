#include "collective/serial_tile.hpp"

#include <algorithm>

#include "collective/lanes.hpp"

namespace upsweep {
namespace {

/// The compiler vectorises built-in operators on integers by itself, so one for each stream is enough. It may not
/// reorder any other, so a commutative one gets enough to fill four vector registers.
u32 accumulator_count(const Monoid& op, u32 streams) {
  if (!op.commutative()) return 1;
  if (op.built_in() && std::ranges::none_of(op.types(), is_float)) return streams;
  return std::bit_floor(std::clamp(128 / Layout::of(op.types()).size, 1U, 32U));
}

}  // namespace

SerialTile SerialTile::of(const Tiling& tiling, Value index, Value length) {
  const Value begin = minimum(cast<u64>(index) * tiling.tile_size(), length);
  return {.begin = begin, .end = minimum(begin + tiling.tile_size(), length)};
}

void SerialTile::for_each_run(u32 run, const std::function<void(Value, u32)>& body) const {
  const Value whole_end = end - (end - begin) % run;
  for_(begin, whole_end, [&](Value first) { body(first, run); }, {.step = run});
  if (run > 1) for_(whole_end, end, [&](Value index) { body(index, 1); }, {.unroll = 1});
}

Record SerialTile::reduce(const Source& source, const Monoid& op, u32 most_streams) const {
  const u32 count = accumulator_count(op, most_streams);
  const u32 streams = std::min(most_streams, count);
  const u32 run = count / streams;
  std::vector<RecordVariable> accumulators;
  for (u32 k = 0; k < count; ++k) accumulators.emplace_back(op.identity());
  const auto add = [&](u32 stream, Value first, u32 length) {
    const Run items = source.read(first, length, {.aligned = aligned});
    for (u32 k = 0; k < length; ++k) accumulators[stream * run + k] = op(accumulators[stream * run + k], items[k]);
  };
  const Value stride = (end - begin) / count * run;
  const auto add_to_each = [&](Value first) {
    for (u32 stream = 0; stream < streams; ++stream) add(stream, first + stride * stream, run);
  };
  for_(begin, begin + stride, add_to_each, {.step = run});
  if (count > 1) for_(begin + stride * streams, end, [&](Value index) { add(0, index, 1); }, {.unroll = 1});
  return reduce_run(Run(accumulators.begin(), accumulators.end()), op);
}

Record reduce_stretch(const Source& source, const Monoid& op, Value begin, Value end, Value readable_end) {
  constexpr u32 masked = 16, long_enough = 64;
  RecordVariable total(op.identity());
  const auto add_each = [&] {
    for_(begin, end, [&](Value index) { total = op(total, source.at(index)); }, {.unroll = 1});
  };
  // A loop of a few turns costs a mispredicted branch. A cheap operator is better off with a fixed number of turns.
  const auto add_masked = [&] {
    const auto add_run = [&](Value first) {
      Run run = source.read(first, masked, {.aligned = false});
      const Value left = cast<std::int32_t>(end - first);
      for (u32 k = 0; k < masked; ++k) run[k] = where(static_cast<int>(k) < left, run[k], op.identity());
      for (u32 half = masked / 2; half > 0; half /= 2) {
        for (u32 k = 0; k < half; ++k) run[k] = op(run[k], run[k + half]);
      }
      total = op(total, run[0]);
    };
    for_(begin, end, add_run, {.step = masked, .unroll = 1});
  };
  const bool cheap = op.built_in() && op.built_in() != Op::logaddexp;
  if_(
      end - begin < long_enough, [&] { cheap ? if_(end + masked <= readable_end, add_masked, add_each) : add_each(); },
      [&] { total = SerialTile{begin, end, false}.reduce(source, op); });
  return total;
}

}  // namespace upsweep

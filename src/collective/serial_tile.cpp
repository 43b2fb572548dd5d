#include "collective/serial_tile.hpp"

#include <algorithm>

#include "collective/lanes.hpp"

namespace upsweep {

SerialTile SerialTile::of(const Tiling& tiling, Value index, Value length) {
  const Value begin = minimum(cast<u64>(index) * tiling.tile_size(), length);
  return {.begin = begin, .end = minimum(begin + tiling.tile_size(), length)};
}

void SerialTile::for_each_run(u32 run, const std::function<void(Value, u32)>& body) const {
  const Value whole_end = end - (end - begin) % run;
  for_(begin, whole_end, [&](Value first) { body(first, run); }, {.step = run});
  if (run > 1) for_(whole_end, end, [&](Value index) { body(index, 1); }, {.unroll = 1});
}

Record SerialTile::reduce(const Source& source, const Monoid& op) const {
  // The compiler vectorises built-in operators on integers by itself. It may not reorder any other, so a commutative
  // one gets enough accumulators to fill four vector registers.
  const bool exact = op.built_in() && std::ranges::none_of(op.types(), is_float);
  const u32 count =
      exact || !op.commutative() ? 1 : std::bit_floor(std::clamp(128 / Layout::of(op.types()).size, 1U, 32U));
  std::vector<RecordVariable> accumulators;
  for (u32 k = 0; k < count; ++k) accumulators.emplace_back(op.identity());
  for_each_run(count, [&](Value first, u32 length) {
    const Run run = source.read(first, length);
    for (u32 k = 0; k < length; ++k) accumulators[k] = op(accumulators[k], run[k]);
  });
  return reduce_run(Run(accumulators.begin(), accumulators.end()), op);
}

}  // namespace upsweep

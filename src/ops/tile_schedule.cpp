#include "ops/tile_schedule.hpp"

#include "collective/running_total.hpp"
#include "collective/tile_chain.hpp"
#include "ops/tuning.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep {
namespace {

using Exchange = decltype(TileTask::exchange);

/// The grid covers the input's capacity, so the tiles past a length that only the device knows do nothing.
void run_tile(const Target& target, const TileAlgorithm& algorithm, const Tiling& tiling, Value index,
              const Exchange& exchange) {
  const Value length = algorithm.input.length();
  if_(index <= tiling.last_tile(length), [&] { algorithm.work({target, tiling, index, length, exchange}); });
}

Program one_group(const Target& target, const TileAlgorithm& algorithm) {
  Tiling tiling = algorithm.tiling;
  const u64 most = algorithm.input.capacity().facts().most;
  // A serial tile has no limit but the cache, and a lone tile needs no pass for its total.
  if (tiling.serial && !tiling.hold && most < (1U << 30)) tiling.rounds = static_cast<u32>(most / tiling.run + 1);
  return kernel(algorithm.name + "_one_group", target, {.group_size = tiling.group_size}, [&] {
    const Value length = algorithm.input.length();
    RunningTotal running(algorithm.op, initial_value(algorithm.init, algorithm.op));
    const auto exchange = [&](const Record& total) {
      Record before = running.get();
      running.add(total);
      return before;
    };
    if (most <= tiling.tile_size()) return algorithm.work({target, tiling, 0U, length, exchange});
    const auto next_tile = [&](Value index) {
      algorithm.work({target, tiling, index, length, exchange});
      barrier();
    };
    for_(0U, tiling.last_tile(length) + 1, next_tile, {.unroll = 1});
  });
}

/// One read and one write for each element. Groups wait for earlier ones, so the target must keep those running.
Program chained(const Target& target, const TileAlgorithm& algorithm) {
  const Size tiles = algorithm.tiling.tiles(algorithm.input.capacity());
  return kernel(algorithm.name + "_chained", target, algorithm.tiling.grid(tiles), [&] {
    const TileChain chain(algorithm.op, tiles);
    run_tile(target, algorithm, algorithm.tiling, chain.tile(),
             [&](const Record& total) { return chain.look_back(total, initial_value(algorithm.init, algorithm.op)); });
  });
}

/// Reads the input once for the tiles' prefixes, and then again. No group ever waits for another.
Program reduce_then_scan(const Target& target, const TileAlgorithm& algorithm) {
  const TilePrefixes before = tile_prefixes(target, algorithm);
  const Program finish = kernel(algorithm.name + "_tiles", target, algorithm.tiling.grid(before.totals.size()), [&] {
    run_tile(target, algorithm, algorithm.tiling, group_index(),
             [&](const Record&) { return before.totals.load_record(group_index()); });
  });
  return fuse({before.program, finish});
}

}  // namespace

TilePrefixes tile_prefixes(const Target& target, const TileAlgorithm& algorithm) {
  const Monoid& op = algorithm.op;
  const Size tiles = algorithm.tiling.tiles(algorithm.input.capacity());
  const Buffer totals = Buffer::scratch("tile_totals", Layout::of(op.types()), tiles);
  Tiling streaming = algorithm.tiling;
  streaming.hold = false;

  const Program collect = kernel(algorithm.name + "_totals", target, streaming.grid(tiles), [&] {
    RecordVariable own(op.identity());
    run_tile(target, algorithm, streaming, group_index(), [&](const Record& total) {
      own = total;
      return std::nullopt;
    });
    if_(lane_index() == 0, [&] { totals.store(group_index(), own); });
  });
  const Program scan = scan_program(target, totals, totals, op,
                                    {.exclusive = true, .init = algorithm.init, .strategy = ScanStrategy::one_group});
  return {fuse({collect, scan}), totals};
}

Program schedule_tiles(const Target& target, const TileAlgorithm& algorithm, ScanStrategy strategy) {
  switch (tuning::scan_strategy(target, algorithm.input.capacity(), strategy)) {
    case ScanStrategy::one_group: return one_group(target, algorithm);
    case ScanStrategy::chained: return chained(target, algorithm);
    default: return reduce_then_scan(target, algorithm);
  }
}

Record initial_value(const Supplier& init, const Monoid& op) { return init ? init().as(op.types()) : op.identity(); }

}  // namespace upsweep

// Up to 16 states, an effect fits a register. A core keeps it as 16 bytes, and composes two with one byte shuffle. A
// lane of a GPU keeps it as 16 nibbles, and composes two with a few byte permutes.
#include "collective/lanes.hpp"
#include "ops/machine/machine.hpp"
#include "ops/tile_schedule.hpp"

namespace upsweep {
namespace {

constexpr u32 most_states = ir::look_up_width;

Monoid composition() {
  return {[](const Record& first, const Record& second) { return Record(permute_nibbles(second[0], first[0])); },
          {Type::u64},
          std::array{u64{0xFEDCBA9876543210}}};
}

Value after(const Record& effect, Value state) { return effect[0] >> 4 * state & 15; }

/// Each step waits for the one before, so a core cuts its tile into streams and takes them side by side.
void scan_on_core(const TileTask& task, const Machine& machine, const Monoid& compose) {
  const SerialTile tile = SerialTile::of(task.tiling, task.index, task.length);
  const u32 streams = task.tiling.run, length = task.tiling.rounds, width = tuning::search_width(task.target);
  const auto for_each_step = [&](const std::function<void(u32, Value)>& body) {
    const auto step_all = [&](Value i) {
      for (u32 stream = 0; stream < streams; ++stream) body(stream, i + stream * length);
    };
    for_(u64{0}, minimum(tile.size(), length), step_all, {.unroll = 1});
  };

  // Note where each symbol's row starts.
  const Type cell_type = machine.next.size().facts().most <= 1 << 16 ? Type::u16 : machine.index_type;
  const Buffer rows = Buffer::shared("rows", Layout::of({cell_type}), task.tiling.tile_size());
  const SerialTile places{u64{0}, tile.size()};
  places.for_each(
      width, [&](Value i) { rows.store(i, machine.cell(machine.row_of(machine.symbols.at(tile.begin + i)[0]), 0U)); });
  const Monoid highest(Op::max, rows.types());
  machine.check(places.reduce(rows, highest, tuning::reduce_steps(task.target, rows, highest))[0] / most_states);
  for_(tile.size(), task.tiling.tile_size(), [&](Value i) { rows.store(i, machine.cell(machine.alphabet, 0U)); });

  // Find the streams' effects.
  std::vector<Variable> bytes;
  for (u32 stream = 0; stream < streams; ++stream) bytes.emplace_back(ramp(Type::u8, most_states));
  for_each_step([&](u32 stream, Value i) {
    bytes[stream] = look_up(read_vector(machine.next, cast<u64>(rows.load(i)), most_states)[0], bytes[stream]);
  });
  const Buffer effects = Buffer::shared("effects", layout_of<u64>(), streams);
  const Monoid join(Op::bit_or, {Type::u64});
  for (u32 stream = 0; stream < streams; ++stream)
    effects.store(stream, reduce_vectors({cast<u64>(bytes[stream]) << 4 * ramp(Type::u64, most_states)}, join));
  RecordVariable total(compose.identity());
  for_(0U, streams, [&](Value stream) { total = compose(total, effects.load(stream)); }, {.unroll = 1});

  const std::optional<Record> before = task.exchange(total);
  if (!before) return;

  // Step each stream's state, and store the results in vectors.
  std::vector<Variable> states;
  states.emplace_back(after(*before, machine.init()[0]));
  for (u32 stream = 0; stream + 1 < streams; ++stream) states.emplace_back(after(effects.load(stream), states.back()));
  const Buffer results =
      Buffer::shared("results", machine.outputs.value_or(machine.next).id()->layout, task.tiling.tile_size());
  for_each_step([&](u32 stream, Value i) {
    Value state = states[stream];
    results.store(i, machine.step(state, cast<u64>(rows.load(i))));
    states[stream] = state;
  });
  places.for_each(width, [&](Value i) { machine.sink.write(tile.begin + i, results.load_record(i)); });
}

Buffer in_shared_memory(const Buffer& table) {
  const Buffer copy = Buffer::shared("table", table.id()->layout, static_cast<u32>(table.size().facts().most));
  // Rows are whole words, so one access moves several cells.
  const u32 run = table.size().facts().multiple_of % 4 == 0 ? 4 : 1;
  for_(lane_index() * run, cast<u32>(Value(table.size())), [&](Value i) { copy.store_run(i, table.load_run(i, run)); },
       {.step = group_size() * run});
  return copy;
}

/// Each lane has a stretch of its own, which it reads a second time from cache.
void scan_by_group(const TileTask& task, Machine machine, Buffer effects, const Monoid& compose) {
  const Tiling& tiling = task.tiling;
  if (tiling.hold) {
    effects = in_shared_memory(effects);
    machine.next = in_shared_memory(machine.next);
    if (machine.outputs) machine.outputs = in_shared_memory(*machine.outputs);
    barrier();
  }
  const u32 length = tiling.run * tiling.rounds;
  const Value begin = minimum(cast<u64>(task.index) * tiling.tile_size() + lane_index() * length, task.length);
  const SerialTile stretch{begin, minimum(begin + length, task.length)};
  RecordVariable own(compose.identity());
  stretch.for_each_run(tiling.run, [&](Value first, u32 count) {
    Record effect = own;
    for (const Record& symbol : machine.symbols.read(first, count))
      effect = compose(effect, effects.load(machine.row_of(symbol[0])));
    own = effect;
  });
  const LaneScan lanes = subgroup_scan(own, compose), subgroups = scan_subgroups(lanes.total, compose);

  const std::optional<Record> before = task.exchange(subgroups.total);
  if (!before) return;
  machine.walk(stretch, tiling.run,
               after(lanes.exclusive, after(subgroups.exclusive, after(*before, machine.init()[0]))));
}

}  // namespace

Program scan_few_states(const Target& target, const Machine& machine, const Buffer& effects, ScanStrategy strategy) {
  const Monoid compose = composition();
  const Tiling tiling =
      tuning::machine_tiling(target, machine.symbols, machine.outputs.value_or(machine.next).types(), effects.size());
  const auto work = [&](const TileTask& task) {
    tiling.serial ? scan_on_core(task, machine, compose) : scan_by_group(task, machine, effects, compose);
  };
  return schedule_tiles(target, {"scan_states", machine.symbols, tiling, compose, {}, work}, strategy);
}

}  // namespace upsweep

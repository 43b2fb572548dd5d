#include "ops/merge/tile.hpp"

#include "collective/digit_tile.hpp"
#include "dsl/trace.hpp"
#include "ops/merge_path.hpp"

namespace upsweep {

tuning::MergeShape merge_shape(const Target& target, const Ordering& ordering, const Types& record) {
  const Work comparison = work_of([&](Value index) {
    const Record key = Record(ordering.fields(), cast<float>(index)).as(ordering.types());
    ordering.before(key, key);
  });
  return tuning::merge_shape(target, record, comparison);
}

/// The results from `begin` up to `end` take the records of the first run from `a` up to `a_end`.
struct MergeTile::Chunk {
  /// The chunk after this one begins at `next`, unless it has other runs.
  void end_at(const std::function<Value()>& next) {
    Variable found(runs.middle);
    if_(end < runs.end, [&] { found = next(); });
    a_end = found;
  }
  Value overlaps() const { return a_end - a > end - begin; }
  void leave_unmerged_if(Value condition) {
    a = where(condition, minimum(begin, runs.middle), a);
    a_end = where(condition, minimum(end, runs.middle), a_end);
  }

  Value b() const { return runs.middle + begin - a; }
  Value b_end() const { return runs.middle + end - a_end; }

  Runs runs;
  Value begin;
  Value end;
  Value a;
  Value a_end = a;
};

// A balanced path may give a tile one record more.
MergeTile::MergeTile(const tuning::MergeShape& shape, const Types& types, Comparison before, Value size)
    : shape_(shape),
      types_(types),
      before_(std::move(before)),
      size_(cast<u32>(size)),
      room_(shape.tiling.tile_size() + 1 + (shape.tiling.serial ? 0 : shape.run + 1)),
      half_(shape.tiling.serial ? room_ : 0),
      records_(
          packed_records(types, [&](const Layout& layout) { return Buffer::shared("merged", layout, half_ + room_); })),
      present_(0U),
      polls_(0U),
      latest_overlap_(Buffer::shared("latest_overlap", layout_of<u32>(), group_size())) {}

void MergeTile::for_each_position(Value begin, Value end, const std::function<void(Value)>& body) const {
  SerialTile{cast<u64>(begin), cast<u64>(end)}.for_each(shape_.vector_width, body);
}

void MergeTile::load(const Read& read_a, const MergePart& a, const Read& read_b, const MergePart& b) const {
  const Value b_origin = b.begin - a.size;
  if (shape_.tiling.serial) {
    for_each_position(0U, a.size, [&](Value position) { records_.write(position, read_a(a.begin + position)); });
    if (read_b)
      for_each_position(a.size, size_, [&](Value position) { records_.write(position, read_b(b_origin + position)); });
    return;
  }
  // The offset is a constant wherever it can be, and then folds into the address.
  const auto read = [&](Value base, u32 offset) {
    if (!read_b) return read_a(a.begin + base + offset);
    RecordVariable record(zeros(types_));
    if_(
        cast<int>(a.size - base) > static_cast<int>(offset), [&] { record = read_a(a.begin + base + offset); },
        [&] { record = read_b(b_origin + base + offset); });
    return record.get();
  };
  const Value lane = lane_index();
  // All of these loads are in flight before the first is stored. The positions below `sure` need no check.
  const auto load_batch = [&](Value base, u32 count, u32 sure) {
    Run loaded;
    for (u32 offset = 0; offset < count; offset += group_size())
      loaded.push_back(offset < sure ? read(base, offset) : read(minimum(base + offset, size_ - 1), 0));
    for (u32 offset = 0; offset < count; offset += group_size()) {
      const auto store = [&] { records_.write(cast<u64>(base) + offset, loaded[offset / group_size()]); };
      offset < sure ? store() : if_(base + offset < room_, store);
    }
  };
  const u32 sure = shape_.tiling.tile_size() - group_size(), batch = tuning::table::merge_batch * group_size();
  const auto load_part = [&] {
    for_(lane, where(size_ > 0, size_ + shape_.run + 1, 0U), [&](Value base) { load_batch(base, batch, 0); },
         {.step = batch, .unroll = 1});
  };
  if_(size_ > sure, [&] { load_batch(lane, room_, sure); }, load_part);
  latest_overlap_.store(lane, 0);
  barrier();
}

void MergeTile::load(const Read& read, Value begin) const { load(read, {begin, size_}, {}, {begin, 0U}); }

void MergeTile::store(const Sink& sink, Value begin, Value count) const {
  if (shape_.tiling.serial)
    return for_each_position(0U, count, [&](Value position) { sink.write(begin + position, raw(position)); });
  const u32 batch = tuning::table::merge_batch * group_size();
  const auto store_batch = [&](Value first) {
    for (u32 offset = 0; offset < batch; offset += group_size())
      if_(count - first > offset, [&] { sink.write(begin + first + offset, raw(cast<u64>(first) + offset)); });
  };
  for_(lane_index(), count, store_batch, {.step = batch, .unroll = 1});
}

// Registers have no addresses, so a loop passes the records along them.
Run MergeTile::collect(const std::function<Record()>& step) const {
  Run made;
  if (shape_.is_light) {
    while (made.size() < shape_.run) made.push_back(step());
    return made;
  }
  std::vector<RecordVariable> queue;
  while (queue.size() < shape_.run) queue.emplace_back(zeros(types_));
  const auto push = [&](Value) {
    for (u32 k = 1; k < shape_.run; ++k) queue[k - 1] = queue[k].get();
    queue.back() = step();
  };
  for_(0U, shape_.run, push, {.unroll = 1});
  return {queue.begin(), queue.end()};
}

void MergeTile::merge(Value a_size) {
  const auto runs_at = [&](Value) { return Runs{0U, a_size, size_}; };
  shape_.tiling.serial ? merge_on_core((size_ - 1) / shape_.ways + 1, runs_at) : merge_in_lanes(runs_at);
}

void MergeTile::sort() {
  sort_short_runs();
  barrier();
  // A core's chunks are as long as the runs allow, up to an equal share of the tile.
  const Value longest_chunk = (2U << (31 - cast<u32>(leading_zeros((size_ - 1) | 1U)))) / shape_.ways;
  Variable level(0U);
  const auto double_runs = [&] {
    const Value width = shape_.run << level;
    const auto runs_at = [&](Value position) {
      const Value begin = (position / shape_.run >> (level + 1)) * 2 * width;
      return Runs{begin, minimum(begin + width, size_), minimum(begin + 2 * width, size_)};
    };
    shape_.tiling.serial ? merge_on_core(minimum(2 * width, longest_chunk), runs_at) : merge_in_lanes(runs_at);
    level += 1;
  };
  while_([&] { return (shape_.run << level) < size_; }, double_runs);
}

// Only neighbours are exchanged, which keeps equal keys in their order.
void MergeTile::sort_short_runs() const {
  const auto sort_run = [&](Value first, bool is_whole) {
    std::vector<RecordVariable> run;
    for (u32 k = 0; k < shape_.run; ++k) run.emplace_back(at(cast<u64>(first) + k));
    const Value left = size_ - first;
    const auto exchange_neighbours = [&](Value) {
      for (const u32 parity : {0U, 1U}) {
        for (u32 k = parity; k + 1 < shape_.run; k += 2) {
          const Record low = run[k], high = run[k + 1];
          const Value swaps = before_(high, low) && (is_whole || k + 1 < left);
          run[k] = where(swaps, high, low);
          run[k + 1] = where(swaps, low, high);
        }
      }
    };
    for_(0U, divide_up(shape_.run, 2U), exchange_neighbours, {.unroll = 1});
    for (u32 k = 0; k < shape_.run; ++k) records_.write(cast<u64>(first) + k, run[k]);
  };
  if (shape_.tiling.serial)
    return for_(0U, size_, [&](Value first) { sort_run(first, false); }, {.step = shape_.run, .unroll = 1});
  const Value first = lane_index() * shape_.run;
  const auto sort_last = [&] { if_(first < size_, [&] { sort_run(first, false); }); };
  if (!shape_.is_light) return sort_last();
  if_(first + shape_.run <= size_, [&] { sort_run(first, true); }, sort_last);
}

MergeTile::Chunk MergeTile::chunk_at(Value position, Value length, const RunsAt& runs_at) const {
  const Value begin = minimum(position, size_);
  const Runs runs = runs_at(begin);
  const SortedList a{[&](Value i) { return raw(runs.begin + i); }, runs.middle - runs.begin};
  const SortedList b{[&](Value j) { return raw(runs.middle + j); }, runs.end - runs.middle};
  const Value taken = merge_path(begin - runs.begin, a, b, before_, shape_.grain(shape_.run))[0];
  return {runs, begin, minimum(begin + length, size_), runs.begin + taken};
}

// A core has too few registers for the next record of each run, and loads both for each step.
void MergeTile::merge_on_core(Value length, const RunsAt& runs_at) {
  const auto merge_chunks = [&](Value first) {
    std::vector<Chunk> chunks;
    for (u32 way = 0; way < shape_.ways; ++way) chunks.push_back(chunk_at(first + way * length, length, runs_at));
    Value overlaps = false;
    chunks.back().a_end = chunks.back().runs.middle;
    for (u32 way = 0; way + 1 < shape_.ways; ++way) chunks[way].end_at([&] { return chunks[way + 1].a; });
    for (const Chunk& chunk : chunks) overlaps = overlaps || chunk.overlaps();
    std::vector<Variable> cursors;
    for (Chunk& chunk : chunks) {
      chunk.leave_unmerged_if(overlaps);
      cursors.emplace_back(chunk.a);
    }
    const auto step_all = [&](Value k) {
      for (u32 way = 0; way < shape_.ways; ++way) {
        const Chunk& chunk = chunks[way];
        const Value position = first + way * length + k, in_a = cursors[way],
                    in_b = chunk.runs.middle + position - in_a;
        const Record a = at(in_a), b = at(in_b);
        const Value takes_b = in_b < chunk.b_end() && (in_a >= chunk.a_end || before_(b, a));
        put(position, where(takes_b, b, a));
        cursors[way] += !takes_b;
      }
    };
    for_(0U, length, step_all, {.unroll = 1});
  };
  for_(0U, size_, merge_chunks, {.step = shape_.ways * length, .unroll = 1});
  flip();
}

void MergeTile::merge_in_lanes(const RunsAt& runs_at) {
  const Buffer starts = Buffer::shared("chunk_starts", layout_of<u32>(), group_size());
  const Value lane = lane_index();
  Chunk chunk = chunk_at(lane * shape_.run, shape_.run, runs_at);
  starts.store(lane, chunk.a);
  barrier();
  chunk.end_at([&] { return starts.load(lane + 1); });
  // A barrier lies between any two polls, so their number needs no clearing.
  polls_ += 1;
  const Value first_lane = chunk.runs.begin / shape_.run;
  if_(chunk.overlaps(), [&] { latest_overlap_.atomic_store(first_lane, polls_, {.scope = Scope::group}); });
  barrier();
  chunk.leave_unmerged_if(latest_overlap_.load(first_lane) == polls_);

  Variable in_a(chunk.a), in_b(chunk.b());
  RecordVariable a(at(in_a)), b(at(in_b));
  const Value b_end = chunk.b_end();
  const Run merged = collect([&] {
    const Value takes_b = in_b < b_end && (in_a >= chunk.a_end || before_(b, a));
    const Record taken = where(takes_b, b.get(), a.get());
    const Value moved = where(takes_b, in_b.get(), in_a.get()) + 1;
    in_a = where(takes_b, in_a.get(), moved);
    in_b = where(takes_b, moved, in_b.get());
    const Record next = at(moved);
    a = where(takes_b, a.get(), next);
    b = where(takes_b, next, b.get());
    return taken;
  });
  barrier();
  for (u32 k = 0; k < shape_.run; ++k) put(lane * shape_.run + k, merged[k]);
  barrier();
}

}  // namespace upsweep

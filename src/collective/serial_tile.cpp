#include "collective/serial_tile.hpp"

#include <algorithm>

#include "collective/lanes.hpp"
#include "collective/running_total.hpp"

namespace upsweep {
namespace {

Run read_step(const Source& source, Value first, const Steps& steps) {
  Run vectors;
  for (u32 i = 0; i < steps.vectors; ++i) vectors.push_back(read_vector(source, first + i * steps.width, steps.width));
  return vectors;
}

/// The tile's whole steps, and the rest.
std::pair<SerialTile, SerialTile> split(const SerialTile& tile, u32 step) {
  const Value middle = tile.end - tile.size() % step;
  return {{tile.begin, middle}, {middle, tile.end}};
}

void for_each_step(const SerialTile& tile, u32 step, const std::function<void(Value)>& body) {
  for_(tile.begin, tile.end, body, {.step = step, .unroll = 1});
}

Record reduce_in_order(const SerialTile& tile, const Source& source, const Monoid& op, const Steps& steps) {
  const auto [whole, rest] = split(tile, steps.size());
  const Steps each{steps.width, steps.vectors / steps.streams};
  const Value stride = whole.size() / steps.streams;
  RunVariable totals(steps.streams, op.identity());
  SerialTile{tile.begin, tile.begin + stride}.for_each_part(steps.block * each.size(), [&](const SerialTile& block) {
    RunVariable own(steps.streams, op.identity());
    for_each_step(block, each.size(), [&](Value first) {
      for (u32 i = 0; i < steps.streams; ++i)
        own[i] = op(own[i], reduce_vectors(read_step(source, first + stride * i, each), op));
    });
    totals.set(combine_runs(totals.get(), own.get(), op));
  });
  RecordVariable total(reduce_run(totals.get(), op));
  for_each_step(rest, 1, [&](Value index) { total = op(total, source.at(index)); });
  return total;
}

Record reduce_in_any_order(const SerialTile& tile, const Source& source, const Monoid& op, const Steps& steps,
                           Value readable_end) {
  const BlockReduction reduction(source, op);
  const Source& items = reduction.items;
  const Monoid& narrow = reduction.op;
  const u32 width = steps.width, per_stream = steps.vectors / steps.streams;
  // With a single running vector, what is less than a block can join the rest, which saves combining its components.
  const u32 whole_steps = steps.vectors == 1 ? steps.block : 1;
  const Value stride = tile.size() / (whole_steps * steps.size()) * (whole_steps * per_stream * width);
  RunningTotal total(op, op.identity());
  const auto add_block = [&](const SerialTile& block) {
    RunVariable own(steps.vectors, broadcast(narrow.identity(), width));
    for_each_step(block, per_stream * width, [&](Value first) {
      for (u32 i = 0; i < steps.vectors; ++i)
        own[i] = narrow(own[i], read_vector(items, first + stride * (i / per_stream) + i % per_stream * width, width));
    });
    Run totals = own.get();
    // Only a sum may outgrow its narrow type.
    if (narrow.built_in() != Op::add) totals = {reduce_vectors(totals, narrow)};
    std::ranges::transform(totals, totals.begin(), reduction.finish);
    total.add(reduce_vectors(totals, op));
  };
  SerialTile{tile.begin, tile.begin + stride}.for_each_part(steps.block * per_stream * width, add_block);

  // A loop of a few turns costs a mispredicted branch. So what is left, which may be all, is read in whole vectors too.
  // The last may have to start early.
  Variable next(tile.begin + stride * steps.streams);
  RecordVariable rest(broadcast(narrow.identity(), width));
  const auto add_vector = [&] {
    const Type index_type = integer_type(size_of(narrow.types()[0]), true);
    const Value first = minimum(next, readable_end - width), k = ramp(index_type, width);
    const Value exists = k >= (next - first).as(index_type) && k < minimum(tile.end - first, width).as(index_type);
    rest = narrow(rest, where(exists, read_vector(items, first, width), narrow.identity()));
    next += width;
  };
  if_(tile.begin + width <= readable_end, [&] { while_([&] { return next < tile.end; }, add_vector); });
  RecordVariable last(reduction.finish(reduce_vectors({rest}, narrow)));
  for_each_step({next, tile.end}, 1, [&](Value index) { last = op(last, source.at(index)); });
  if_(stride > 0, [&] { last = op(total.get(), last); });
  return last;
}

/// Finds the first block that has the extreme, by comparing the keys alone, and then looks for it there.
Record pick_extreme(const SerialTile& tile, const Source& source, const Monoid& op, const Steps& steps) {
  const BlockReduction reduction(source.map([](const Record& item) { return Record(item[0]); }),
                                 Monoid(op.picks.value(), {op.types()[0]}));
  const Source& keys = reduction.items;
  const Monoid& extreme = reduction.op;
  const u32 width = steps.width;
  const auto keys_at = [&](Value first) { return read_vector(keys, minimum(first, tile.end - width), width); };
  const auto are_alike = [](Value a, Value b) { return a == b || (isnan(a) && isnan(b)); };

  RecordVariable result(op.identity());
  const auto by_vectors = [&] {
    Variable best(extreme.identity()[0]), place(tile.begin);
    tile.for_each_part(steps.block * steps.size(), [&](const SerialTile& block) {
      const auto [whole, rest] = split(block, steps.size());
      RecordVariable own(broadcast(extreme.identity(), width));
      for_each_step(whole, steps.size(),
                    [&](Value first) { own = extreme(own, reduce_run(read_step(keys, first, steps), extreme)); });
      for_each_step(rest, width, [&](Value first) { own = extreme(own, keys_at(first)); });
      const Value better = extreme(best.get(), reduce_vectors({own}, extreme))[0];
      place = where(are_alike(better, best), place.get(), block.begin);
      best = better;
    });
    Variable found(u64{0});
    const auto is_elsewhere = [&] {
      const Value each = keys_at(place)[0];
      found = mask_of(each == best.get() || isnan(each));
      return found == 0 && place < tile.end;
    };
    while_(is_elsewhere, [&] { place += width; });
    result = source.at(minimum(place, tile.end - width) + trailing_zeros(found) % width);
  };
  if_(tile.size() >= width, by_vectors,
      [&] { for_each_step(tile, 1, [&](Value index) { result = op(result, source.at(index)); }); });
  return result;
}

}  // namespace

BlockReduction::BlockReduction(const Source& source, const Monoid& whole)
    : items(whole.admit(source)),
      op(whole),
      finish([types = whole.types()](const Record& total) { return total.as(types); }) {
  if (!whole.built_in() || whole.types().size() > 1) return;
  const Op which = *whole.built_in();
  const Type item = source.types()[0], total = whole.types()[0];
  const u32 sum_bytes = item == Type::boolean ? 1 : 2 * size_of(item);
  if (total == Type::boolean) {
    // Vectors have no cheap place for single bits.
    op = Monoid(which == Op::add ? Op::max : which == Op::bit_and ? Op::min : which, {Type::u8});
    items = items.as(op.types());
  } else if (which == Op::add && !is_float(item) && is_integer(total) && sum_bytes < size_of(total)) {
    // A block of narrow integers needs just a few more bits.
    op = Monoid(Op::add, {integer_type(sum_bytes, is_signed(item))});
    items = source.as(op.types());
  } else if (which == Op::max && is_float(total)) {
    // With the IR's rules for NaN and zeros, a minimum takes half the instructions.
    op = Monoid(Op::min, {total});
    finish = [](const Record& each) { return Record(-each[0]); };
    items = items.map(finish);
  }
}

SerialTile SerialTile::of(const Tiling& tiling, Value index, Value length) {
  const Value begin = minimum(cast<u64>(index) * tiling.tile_size(), length);
  return {.begin = begin, .end = minimum(begin + tiling.tile_size(), length)};
}

void SerialTile::for_each_run(u32 run, const std::function<void(Value, u32)>& body, u32 least) const {
  if (run == 1) return for_(begin, end, [&](Value index) { body(index, 1); });
  const auto [whole, rest] = split(*this, run);
  for_each_step(whole, run, [&](Value first) { body(first, run); });
  if (least < run) for_each_step(rest, least, [&](Value first) { body(first, least); });
}

void SerialTile::for_each(u32 width, const std::function<void(Value)>& body, u32 least) const {
  for_each_run(
      width, [&](Value first, u32 count) { for_each_component(count, [&](Value k) { body(first + k); }); }, least);
}

void SerialTile::for_each_part(Value size, const std::function<void(const SerialTile&)>& body) const {
  for_(begin, end, [&](Value first) { body({first, minimum(first + size, end)}); }, {.step = size, .unroll = 1});
}

void SerialTile::for_each_line(const Geometry& geometry, const std::function<void(const SerialTile&)>& body) const {
  if (geometry.lines.empty()) return body(*this);
  Variable next(begin);
  while_([&] { return next < end; },
         [&] {
           const Value first = next;
           next = first + minimum(geometry.left_in_line(first), end - first);
           body({first, next});
         });
}

Record SerialTile::reduce(const Source& source, const Monoid& op, const Steps& steps, Value readable_end) const {
  if (op.picks) return pick_extreme(*this, source, op, steps);
  // Sums keep their narrow elements for as long as they can.
  if (op.commutative())
    return reduce_in_any_order(*this, op.clamps() ? op.admit(source) : source, op, steps, readable_end);
  return reduce_in_order(*this, op.admit(source), op, steps);
}

Record SerialTile::scan(const Source& source, const Monoid& op, const Steps& steps, const Record& before,
                        bool exclusive, const Write& write) const {
  const Source items = op.admit(source);
  RunningTotal total(op, before);
  const auto scan_block = [&](const SerialTile& block, const Steps& each) {
    // What rounds is added up apart from the earlier blocks, whose total may be far larger.
    const Record earlier = total.get();
    RecordVariable own(op.rounds() ? op.identity() : earlier);
    for_each_step(block, each.size(), [&](Value first) {
      Run vectors = read_step(items, first, each);
      own = op(own, scan_vectors(vectors, op, op.rounds() ? op(earlier, own) : own.get(), exclusive));
      for (u32 i = 0; i < each.vectors; ++i) write(first + i * each.width, vectors[i]);
    });
    op.rounds() ? total.add(own) : total.set(own);
  };
  const auto [whole, rest] = split(*this, steps.size());
  whole.for_each_part(steps.block * steps.size(), [&](const SerialTile& block) { scan_block(block, steps); });
  scan_block(rest, {});
  return total.get();
}

}  // namespace upsweep

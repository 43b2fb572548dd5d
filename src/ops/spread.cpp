// Sources that tell each element, or each total, something of its segment.
#include <numeric>

#include "ops/each.hpp"
#include "ops/fused.hpp"
#include "ops/segmented.hpp"
#include "ops/tuning.hpp"

namespace upsweep {
namespace {

Strides spreading_strides(const Segmentation& segments) {
  const Size &length = segments.length.value(), last = segments.row.value_or(length);
  Strides strides{segments.items.capacity(), 0, {{segments.count, segments.columns()}, {length, 0}}};
  if (segments.row) strides.axes.push_back({*segments.row, 1});
  strides.known = {segments.row ? StrideClass::Last::unit : StrideClass::Last::zero,
                   std::gcd(static_cast<u32>(last.facts().multiple_of), tuning::table::longest_run)};
  strides.index_type = segments.index_type;
  return strides;
}

/// A table has the first segment of each block of rows, so that a row searches among just a few.
SpreadTotals spread_by_offsets(const Target& target, const Segmentation& segments, const Source& totals,
                               const Monoid& op) {
  constexpr u32 block = tuning::table::spreading_block;
  const Size rows = segments.items.capacity() / segments.columns();
  const Buffer firsts = Buffer::scratch("first_segments", Layout::of({segments.index_type}), rows / block + 2);
  const auto segment_of = [segments](Value row, Value low, Value high) {
    return first_where(low, high, [&](Value each) { return segments.offset(each + 1) > row; });
  };
  const Program locate = for_each_number("locate_blocks", target, firsts.size(), [&](Value index) {
    firsts.store(index, segment_of(index * block, u64{0}, segments.count));
  });
  const Source owners = Source::generate(rows, [=](Value row) {
    const Value own = segment_of(row, firsts.load(row / block), firsts.load(row / block + 1));
    return Record(where(row < segments.offset(0U), Value(segments.count).as(own.type()), own));
  });
  const Supplier identity = [op] { return op.identity(); };
  if (!segments.row) return {locate, totals.gather(owners, identity)};
  const Size& size = segments.items.capacity();
  return {locate, totals.gather_rows(owners, identity, *segments.row, size,
                                     tuning::count_type(target, maximum(size, totals.capacity())))};
}

}  // namespace

SpreadTotals spread_totals(const Target& target, const Source& source, const Monoid& op, const Segments& segments) {
  std::optional<Segmentation> cut;
  if (is_segmented(segments)) cut.emplace(target, source, segments, op);
  const Buffer totals = Buffer::scratch("totals", Layout::of(op.types()), cut ? cut->count * cut->columns() : 1);
  const auto only_total = [totals](Value) { return totals.load_record(0); };
  const auto [prelude, spread] = !cut           ? SpreadTotals{{}, Source::generate(source.capacity(), only_total)}
                                 : !cut->length ? spread_by_offsets(target, *cut, totals, op)
                                                : SpreadTotals{{}, Source(totals).strided(spreading_strides(*cut))};
  return {fuse({reduce_program(target, source, totals, op, {.segments = segments}), prelude}),
          spread.limited_to(source)};
}

Source segment_lengths(const Target& target, const Source& source, const Segments& segments) {
  if (!segments.offsets) {
    const Size length = segments.axis ? segments.axis->length : source.capacity();
    return Source::generate(~u64{0}, [length](Value) { return Record(Value(length)); });
  }
  const Segmentation cut(target, source, segments, Monoid(Op::add, source.types()));
  const Size results = cut.count * cut.columns();
  return Source::generate(results,
                          [cut, type = tuning::count_type(target, maximum(results, source.capacity()))](Value i) {
                            const Value segment = quotient(i.as(type), cut.columns());
                            return Record(cut.offset(segment + 1) - cut.offset(segment));
                          });
}

}  // namespace upsweep

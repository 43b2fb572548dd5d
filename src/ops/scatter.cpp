// Scatter works on a list of writes, each a slot and a value. Large random ones are first grouped by window.
//
// For the last duplicate to win, every write bids its position for its slot, and only the highest bidder stores.
// Sums into few slots are a weighted histogram. The cores of a CPU need neither bids nor atomics (owners.cpp).
#include "ops/scatter.hpp"

#include "base/refuse.hpp"
#include "collective/lanes.hpp"
#include "ops/atomics.hpp"
#include "ops/each.hpp"
#include "ops/indexing.hpp"

namespace upsweep {
namespace {

/// A few neighbouring elements of one row, or a single one, on their way.
struct Write {
  Value row;
  Value position;  ///< Of its index.
  Value element;   ///< The first, of the output.
  Run values;
};

struct Writes {
  Program for_each(const Target& target, const std::function<void(const Write&)>& body) const {
    return for_each_element("scatter", target, records, [&](Value, const Record& record) {
      if_(record[0] < rows, [&] {
        const Value element = row ? record[0] * Value(*row) + record[head_fields] * width : record[0];
        const Run values = equal_parts(fields_after(record, row ? head_fields + 1 : head_fields), width);
        body({record[0], record[head_fields - 1], element, values});
      });
    });
  }

  Program prelude;
  Source heads;    ///< Each has a row, which is all ones if the index is bad, and its position if that is needed.
  Source records;  ///< Each has a head, a column if there are rows, and the values.
  std::size_t head_fields;
  Size rows;
  std::optional<Size> row;
  u32 width;  ///< This counts the elements of a write.
};

Writes list_writes(const Target& target, const Source& values, const Source& slots, const Buffer& out,
                   const ScatterProgramOptions& options, bool bids, bool grouped) {
  const Size rows = out.size() / options.row.value_or(1);
  const u32 width = tuning::scatter_width(target, options, out.types());
  Source heads = slots.map([rows, type = tuning::count_type(target, rows)](const Record& slot) {
    return Record(where(slot[0] < rows, slot[0], ~u64{0}).as(type));
  });
  if (bids || (grouped && options.row))
    heads = Source::zip({heads, positions_of(slots).as({tuning::count_type(target, slots.capacity())})});

  // Rows are long enough to be fetched from wherever they lie, so just their heads are grouped.
  const Source moved = options.row ? heads : Source::zip({heads, values});
  const ByWindow list = grouped ? group_by_window(target, moved, rows) : ByWindow{{}, moved};
  Writes writes{list.program, grouped ? list.records : heads, list.records, heads.types().size(), rows, options.row,
                width};
  if (!options.row) return writes;
  const Size pieces = *options.row / width;
  const Source runs = values.rows(width), places = spread_over_rows(target, writes.heads, pieces, runs.capacity());
  const auto fetch = [runs, pieces](const Record& place) { return runs.at(place[1] * Value(pieces) + place[2]); };
  writes.records = Source::zip({places, grouped ? places.map(fetch) : runs});
  return writes;
}

Program let_the_last_win(const Target& target, const Writes& writes, const Buffer& out, bool grouped) {
  const Buffer best = Buffer::scratch("highest_bids", Layout::of({writes.heads.types()[1]}), writes.rows);
  const auto for_each_bid = [&](const char* name, const std::function<void(Value, Value)>& body) {
    return for_each_element(name, target, writes.heads, [&](Value, const Record& head) {
      if_(head[0] < writes.rows, [&] { body(head[0], head[1]); });
    });
  };
  // Clearing just the slots that are hit keeps a few writes to a large array cheap.
  const Source nothing = Source::generate(writes.rows, [](Value) { return Record(Value(0U)); });
  const Program clear = grouped ? copy_program(target, nothing, best)
                                : for_each_bid("scatter_clear", [&](Value row, Value) { best.atomic_store(row, 0); });
  const Program bid = for_each_bid("scatter_bid", [&](Value row, Value own) { best.atomic_update(Op::max, row, own); });
  const Program store = writes.for_each(target, [&](const Write& write) {
    if_(best.load(write.row) == write.position, [&] { out.store_run(write.element, write.values); });
  });
  return fuse({writes.prelude, clear, bid, store});
}

Program scatter_in_any_order(const Target& target, const Source& values, const Source& slots, const Buffer& out,
                             const std::optional<Monoid>& op, const ScatterProgramOptions& options, bool grouped) {
  const bool bids = !options.unique && !op;
  const Writes writes = list_writes(target, values, slots, out, options, bids, grouped);
  if (bids) return let_the_last_win(target, writes, out, grouped);
  if (options.unique) {
    const auto store = [&](const Write& write) {
      out.store_run(write.element,
                    op ? combine_runs(out.load_run(write.element, writes.width), write.values, *op) : write.values);
    };
    return fuse({writes.prelude, writes.for_each(target, store)});
  }
  const WithAtomics wide(target, out);
  const auto combine = [&](const Write& write) {
    if (writes.width > 1) return wide.buffer.atomic_add_run(write.element, write.values);
    combine_atomically(op->built_in().value(), out.types()[0], wide.buffer, write.element, write.values[0][0]);
  };
  return fuse({writes.prelude, wide.fill, writes.for_each(target, combine), wide.drain});
}

/// Atomics take a built-in operator on one number, and leave the order open, which only integers cannot tell.
/// They would also need a wider copy of narrow slots.
bool needs_order(const Monoid& op, const ScatterProgramOptions& options) {
  const Type type = op.types()[0];
  return options.deterministic && !options.unique &&
         (!op.built_in() || op.types().size() > 1 || is_float(type) || atomic_type(type) != type);
}

Program add_as_histogram(const Target& target, const Source& values, const Source& slots, const Buffer& out,
                         const std::optional<Size>& row) {
  const auto element_of = [&](const Record& place) {
    return Record(where(place[0] < out.size() / *row, place[0] * Value(*row) + place[1], ~u64{0}));
  };
  const Source bins = row ? spread_over_rows(target, slots, *row, values.capacity()).map(element_of) : slots;
  Program program = bincount_program(target, bins, out, {.weights = values, .accumulate = true});
  program.requirements.clear();  // A scatter may have no slots.
  return program;
}

Program scatter_with(const Target& target, const Source& values, const Source& indices, const Buffer& out,
                     const std::optional<Monoid>& op, const ScatterProgramOptions& options) {
  const Source typed = op ? op->admit(values) : values.as(out.types());
  // An index that has no value must not bid.
  const Size row = options.row.value_or(1);
  const Source used = indices.limited_to(rows_of(values, row));
  const Source slots = checked_indices(used, [&] { return Value(out.size() / row); }, options.bounds);
  if (op && needs_order(*op, options)) return combine_in_order(target, typed, slots, out, *op, options.row);
  if (op && !options.unique) scalar_type(out, "scatter with an operator, unless it is unique or deterministic,");
  if (tuning::sums_in_shared_memory(target, options, values.capacity(), out))
    return add_as_histogram(target, typed, slots, out, options.row);
  const bool known = indices.capacity().is_constant() && out.size().is_constant() && row.is_constant();
  const tuning::ScatterShape shape{known ? indices.capacity().facts().most : 0, out.size().facts().most,
                                   row.facts().most, out.id()->layout.size, op.has_value()};
  const bool grouped = tuning::scatter_strategy(target, shape, options.strategy) == ScatterStrategy::by_window;
  // A core moves whole rows, in vectors.
  const bool fits = !op || op->types() == out.types();
  if (!target.serial || grouped || (options.unique && !(options.row && fits)))
    return scatter_in_any_order(target, typed, slots, out, op, options, grouped);
  if (fits) return scatter_by_owners(target, typed, slots, out, op, row, options.unique);
  // 16-bit floats are rounded just once.
  const WithAtomics wide(target, out);
  return fuse({wide.fill, scatter_by_owners(target, typed, slots, wide.buffer, op, row), wide.drain});
}

}  // namespace

Program scatter_program(const Target& target, const Source& values, const Source& indices, const Buffer& out,
                        const ScatterProgramOptions& options) {
  std::optional<Monoid> op;
  if (options.op) op.emplace(*options.op, out.types());
  return scatter_with(target, values, indices, out, op, options);
}

Program scatter_program(const Target& target, const Source& values, const Source& indices, const Buffer& out,
                        const Monoid& op, const ScatterProgramOptions& options) {
  if (options.op) refuse("scatter was given both a monoid and the option `op`", "leave one of them out.");
  ScatterProgramOptions in_order = options;
  in_order.deterministic = true;
  return scatter_with(target, values, indices, out, op, in_order);
}

}  // namespace upsweep

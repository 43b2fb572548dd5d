// A group's table lies in shared memory. Built-in operators update it with atomics, and any other under a lock. The
// keys that come first are the likeliest to be common, so each of their totals has a copy for each lane of a subgroup.
// Lanes that crowd on any other total, as they do where the input is sorted, combine their values first.
//
// A lane that waits for another does so in a loop that its whole subgroup leaves together. The other has then finished
// its turn of that loop, even on a GPU whose lanes only move in step.
#include "collective/group_tile.hpp"
#include "collective/lanes.hpp"
#include "collective/records.hpp"
#include "dsl/trace.hpp"
#include "ops/atomics.hpp"
#include "ops/group/partials.hpp"
#include "upsweep/collective/group.hpp"

namespace upsweep {
namespace {

constexpr AtomicOptions among_lanes{.scope = Scope::group};
constexpr AtomicOptions acquiring{.order = Order::acquire, .scope = Scope::group};
constexpr AtomicOptions releasing{.order = Order::release, .scope = Scope::group};

/// Runs `attempt` on the lanes that are `pending`, until it has cleared that in all of the subgroup.
void until_none_pending(Variable& pending, const Block& attempt) {
  const auto try_once = [&] {
    if_(pending, attempt);
    return narrow_ballot(pending) != 0;
  };
  while_(try_once, [] {});
}

/// Most values leave an extreme as it is, which a load can tell.
void raise_or_lower(Op op, const Buffer& buffer, Value index, Value value) {
  const Value seen = buffer.atomic_load(index, among_lanes);
  if_(!(op == Op::max ? value < seen : value > seen),
      [&] { combine_atomically(op, value.type(), buffer, index, value, among_lanes); });
}

u32 crowd_size() { return std::min(tuning::table::crowded_lanes, subgroup_size()); }

/// Neighbours with one `number` show where a crowd may be.
Value paired_lanes(Value exists, Value number) {
  return narrow_ballot(exists && number == shuffle(number, subgroup_lane() ^ 1U));
}

/// Gives the values of each crowd on a cell to one of its lanes, and clears `exists` in the others.
void combine_crowds(const Monoid& op, Value cell, Variable& exists, RecordVariable& value) {
  Variable paired(paired_lanes(exists, cell));
  const auto combine_first = [&] {
    const Value leader = cast<u32>(trailing_zeros(paired.get())), belongs = exists && cell == shuffle(cell, leader);
    const Value members = narrow_ballot(belongs);
    const Record total = subgroup_reduce(where(belongs, value.get(), op.identity()), op);
    value = where(subgroup_lane() == leader, total, value.get());
    exists = exists && (!belongs || subgroup_lane() == leader);
    paired = where(count_ones(members) >= crowd_size(), paired & ~members, 0U);
  };
  while_([&] { return count_ones(paired.get()) >= crowd_size(); }, combine_first);
}

class SharedTotals {
 public:
  SharedTotals(const Target& target, const Monoid& op, u32 cells) : op_(op) {
    for (std::size_t i = 0; i < op.types().size(); ++i) {
      const Type type = op.types()[i];
      const bool has_atomic =
          op.built_in(i).value_or(Op::mul) != Op::mul && (size_of(type) < 8 || target.shared_atomics_64 || is_split(i));
      if (!has_atomic && !locks_) locks_ = Buffer::shared("locks", layout_of<u32>(), cells);
      fields_.push_back(Buffer::shared("totals", Layout::of({is_split(i) ? Type::u32 : atomic_type(type)}),
                                       (is_split(i) ? 2 : 1) * cells));
    }
    const auto clear = [&](Value cell) {
      store(cell, op.identity());
      if (locks_) locks_->store(cell, 0);
    };
    across_group(cells, clear, 1);
  }

  Record at(Value cell) const {
    Record total;
    for (const Buffer& field : fields_) {
      const Value low = field.load(cell);
      total.push_back(is_split(total.size()) ? cast<u64>(field.load(high_word(field, cell))) << 32 | low : low);
    }
    return total.as(op_.types());
  }

  /// All lanes of the subgroup call this together.
  void add(Value exists, Value cell, const Record& own, bool is_crowded) const {
    Variable pending(exists);
    RecordVariable value(own);
    if (is_crowded) combine_crowds(op_, cell, pending, value);
    if (!locks_) return if_(pending, [&] { add_atomically(cell, value); });
    until_none_pending(pending, [&, &locks = *locks_] {
      if_(locks.atomic_exchange(cell, 1, acquiring) == 0, [&] {
        store(cell, op_(at(cell), value));
        locks.atomic_exchange(cell, 0, releasing);
        pending = false;
      });
    });
  }

 private:
  /// A sum of 64 bits is two words with a carry, because an atomic of that width is a loop in shared memory.
  bool is_split(std::size_t field) const {
    const Type type = op_.types()[field];
    return op_.built_in(field) == Op::add && is_integer(type) && size_of(type) == 8;
  }
  static Value high_word(const Buffer& field, Value cell) {
    return cell + static_cast<u32>(field.size().facts().most / 2);
  }

  void store(Value cell, const Record& total) const {
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      fields_[i].store(cell, total[i]);
      if (is_split(i)) fields_[i].store(high_word(fields_[i], cell), total[i] >> 32);
    }
  }

  void add_atomically(Value cell, const Record& value) const {
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const Buffer& field = fields_[i];
      const Op op = op_.built_in(i).value();
      const Value word = value[i].as(field.types()[0]);
      if (op == Op::min || op == Op::max) {
        raise_or_lower(op, field, cell, word);
        continue;
      }
      const Value before = combine_atomically(op, value[i].type(), field, cell, word, among_lanes);
      if (!is_split(i)) continue;
      const Value high = cast<u32>(value[i] >> 32) + (before + word < word);
      if_(high != 0, [&] { field.atomic_update(Op::add, high_word(field, cell), high, among_lanes); });
    }
  }

  const Monoid& op_;
  std::vector<Buffer> fields_;
  std::optional<Buffer> locks_;
};

class SharedTable {
 public:
  explicit SharedTable(const GroupJob& job)
      : job_(job),
        entries_(static_cast<u32>(job.shape.entries.facts().most)),
        index_(Buffer::shared("index", layout_of<u32>(), job.shape.first_slots + tuning::table::most_probes)),
        keys_(Buffer::shared("keys", Layout::of(job.ordering.types()), entries_)),
        used_(Buffer::shared("used", layout_of<u32>(), 1)) {
    if (job.op) totals_.emplace(job.target, *job.op, cell_of(entries_));
    if (std::ranges::any_of(job.ordering.types(), is_float))
      firsts_ = Buffer::shared("firsts", layout_of<u32>(), entries_);
    across_group(
        job.shape.first_slots + tuning::table::most_probes, [&](Value slot) { index_.store(slot, vacant); }, 1);
    if (firsts_) across_group(entries_, [&](Value entry) { firsts_->store(entry, ~0U); }, 1);
    // Once any share has given up, the others need not try.
    if_(lane_index() == 0,
        [&] { used_.store(0, job.is_second_try ? job.some_gave_up.atomic_load(0) * (entries_ + 1) : Value(0U)); });
    barrier();
  }

  /// All lanes of the subgroup call these three together. `offset` is the item's position in its share.
  Value has_room() const { return narrow_ballot(used_.atomic_load(0, among_lanes) > entries_) == 0; }
  Value may_be_crowded(const Record& item) const {
    const Value paired = paired_lanes(true, job_.ordering.hash(first_fields(item, job_.ordering.fields())));
    const Value lacks_copies = narrow_ballot(used_.atomic_load(0, among_lanes) > job_.shape.replicated) != 0;
    return lacks_copies && count_ones(paired) >= crowd_size();
  }
  void add(Value exists, const Record& item, Value offset, bool is_crowded) const {
    const Record key = first_fields(item, job_.ordering.fields());
    const Value entry = entry_of(exists, key), is_found = entry < entries_;
    if (firsts_) if_(is_found && has_twins(key), [&] { raise_or_lower(Op::min, *firsts_, entry, offset); });
    if (!totals_) return;
    const u32 replicated = job_.shape.replicated;
    const Value cell = where(entry < replicated, entry * subgroup_size() + subgroup_lane(), entry + cell_of(0));
    totals_->add(is_found, cell, fields_after(item, key.size()), is_crowded);
  }

  void write_out(Value share, Value share_begin) const {
    barrier();
    const Value used = minimum(used_.load(0), entries_ + 1);
    if_(lane_index() == 0, [&] {
      job_.counts.store(share, used);
      if (job_.is_second_try) if_(used > entries_, [&] { job_.some_gave_up.atomic_store(0, 1); });
    });
    const auto write_entry = [&](Value entry) {
      RecordVariable key(keys_.load_record(entry));
      if (firsts_) {
        if_(has_twins(key),
            [&] { key = first_fields(job_.items.at(share_begin + firsts_->load(entry)), job_.ordering.fields()); });
      }
      job_.keys.store(job_.place(share, entry), key);
      if (totals_) job_.totals->store(job_.place(share, entry), total_of(entry));
    };
    across_group(where(used <= entries_, used, 0U), write_entry, 1);
    barrier();
  }

 private:
  // Any other slot holds the number of an entry.
  static constexpr u32 vacant = ~0U, being_filled = ~1U;

  /// Gives the cell of an entry that has no copies.
  u32 cell_of(u32 entry) const { return entry + job_.shape.replicated * (subgroup_size() - 1); }

  /// Tells whether keys of other bits equal this one. The result must then have the bits of the first.
  static Value has_twins(const Record& key) {
    Value any = false;
    for (const Value field : key) any = is_float(field.type()) ? any || field == 0 || isnan(field) : any;
    return any;
  }

  /// Gives a number past the entries where there is no key, or no room for it.
  Value entry_of(Value exists, const Record& key) const {
    Variable slot(first_slot(job_.ordering.hash(key), job_.shape.first_slots)), entry(vacant), pending(exists);
    const Value end = slot + tuning::table::most_probes;
    const auto pass_on = [&] {
      if_((slot += 1) == end, [&] {
        used_.atomic_update(Op::max, 0, entries_ + 1, among_lanes);
        pending = false;
      });
    };
    const auto fill = [&] {
      entry = used_.atomic_update(Op::add, 0, 1, among_lanes);
      if_(entry < entries_, [&] { keys_.store(entry, key); });
      index_.atomic_exchange(slot, where(entry < entries_, entry.get(), vacant), releasing);
      pending = false;
    };
    until_none_pending(pending, [&] {
      const Value seen = index_.atomic_load(slot, acquiring);
      const auto compare = [&] {
        if_(differ(keys_.load_record(seen), key), pass_on, [&] {
          entry = seen;
          pending = false;
        });
      };
      if_(seen < entries_, compare,
          [&] { if_(index_.atomic_cas(slot, vacant, being_filled, among_lanes) == vacant, fill); });
    });
    return entry;
  }

  Record total_of(Value entry) const {
    const Value has_copies = entry < job_.shape.replicated;
    // Each lane starts from another copy, and so from another bank.
    const auto copy_at = [&](Value turn) { return entry * subgroup_size() + (entry + turn) % subgroup_size(); };
    RecordVariable total(totals_->at(where(has_copies, copy_at(0U), entry + cell_of(0))));
    for_(1U, where(has_copies, subgroup_size(), 1U),
         [&](Value turn) { total = (*job_.op)(total, totals_->at(copy_at(turn))); }, {.unroll = 1});
    return total;
  }

  const GroupJob& job_;
  u32 entries_;
  Buffer index_;
  Buffer keys_;
  Buffer used_;
  std::optional<Buffer> firsts_;
  std::optional<SharedTotals> totals_;
};

void group_share(const GroupJob& job, Value share) {
  const Tiling& tiling = job.shape.tiling;
  const SharedTable table(job);
  const std::pair<Value, Value> bounds = job.bounds(share);
  const u32 round_size = subgroup_size() * tiling.run, stretch = round_size * tiling.rounds;
  const Value size = cast<u32>(bounds.second - bounds.first);
  Variable offset(subgroup_index() * stretch);
  const auto add_stretch = [&] {
    const std::vector<Run> runs = read_rounds(job.items, tiling.run, tiling.rounds, bounds.first + offset,
                                              bounds.second, offset + stretch <= size, zeros(job.items.types()));
    const auto add_from_registers = [&] {
      for (u32 round = 0; round < tiling.rounds; ++round) {
        for (u32 k = 0; k < tiling.run; ++k) {
          const Value own = offset + subgroup_lane() * tiling.run + (round * round_size + k);
          table.add(own < size, runs[round][k], own, false);
        }
      }
    };
    // This way reads the stretch again in a loop, so that it takes no registers from the other.
    const auto add_crowds = [&] {
      const auto add_next = [&](Value first) {
        const Value own = offset + first + subgroup_lane();
        table.add(own < size, job.items.at(bounds.first + minimum(own, size - 1)), own, true);
      };
      for_(0U, stretch, add_next, {.step = subgroup_size(), .unroll = 1});
    };
    if (job.op.has_value() && subgroup_size() > 1) {
      if_(table.may_be_crowded(runs[0][0]), add_crowds, add_from_registers);
    } else {
      add_from_registers();
    }
    offset += tiling.tile_size();
  };
  while_([&] { return offset < size && table.has_room(); }, add_stretch);
  table.write_out(share, bounds.first);
}

}  // namespace

Program group_on_chip(const GroupJob& job) {
  const auto take_shares = [&] {
    for_(group_index(), cast<u32>(Value(job.shape.shares)), [&](Value share) { group_share(job, share); },
         {.step = group_count(), .unroll = 1});
  };
  return kernel("group_shares", job.target, job.shape.tiling.grid(tuning::sharing_groups(job.target, job.shape.shares)),
                [&] { job.unless_idle(take_shares); });
}

}  // namespace upsweep

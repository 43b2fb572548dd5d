#include "ops/group/index.hpp"

#include "collective/heads.hpp"
#include "collective/records.hpp"
#include "dsl/trace.hpp"
#include "ops/derived_sources.hpp"
#include "ops/each.hpp"
#include "ops/search.hpp"
#include "ops/tuning.hpp"

namespace upsweep {
namespace {

using tuning::table::most_probes, tuning::table::probes_ahead;

/// A look-up takes about so many instructions.
constexpr u32 probe_cost = 32;

/// `keys` is a Size or a Value.
auto slots_for(const Target& target, const auto& keys) {
  namespace table = tuning::table;
  const auto slots = 2 * keys + minimum((keys + 8) * table::spare_slots_per_key, table::most_spare_slots);
  return target.serial ? slots + minimum(2 * keys, table::most_core_spare_slots) : slots;
}

Layout slot_layout(const Source& sorted, const KeyNote& note) {
  return Layout::of(result_types(
      {Type::u64}, [&](const Record& position) { return joined(zeros(sorted.types()), note(position[0])); }));
}

class KeyIndex {
 public:
  KeyIndex(const Target& target, const Source& sorted, const KeyNote& note)
      : target_(target),
        sorted_(sorted),
        note_(note),
        ordering_(sorted.types()),
        owners_(target.serial ? tuning::scatter_owners(target, sorted.capacity(), sorted.capacity()) : 1),
        entries_(Buffer::scratch("entries", slot_layout(sorted, note), sorted.capacity())),
        slots_(Buffer::scratch("index", entries_.id()->layout,
                               slots_for(target, sorted.capacity()) + owners_ * most_probes)) {}

  Program look_up(const char* name, const Source& sought,
                  const std::function<void(Value, const Record&)>& write) const {
    if (!target_.serial) {
      const auto look_up_one = [&](Value position, const Record& key) {
        write(position, find(key, first_slot_of(hash_of(key))));
      };
      return fuse({build_by_atomics(), for_each_element(name, target_, sought, look_up_one)});
    }
    const Size each =
        tuning::task_length(target_, sought.capacity(), {.operations = probe_cost, .serial = probe_cost}, 1);
    const auto look_up_task = [&](Value task) {
      const Value length = sought.length(), begin = minimum(task * Value(each), length);
      probe_in_turn(
          {begin, minimum(begin + Value(each), length)}, sought, [](Value, Value) { return Value(true); },
          [&](Value position, const Record& key, Value first) { write(position, find(key, first)); });
    };
    return fuse({build_by_owners(), for_each_index(name, target_, ceil_div(sought.capacity(), each), look_up_task)});
  }

 private:
  /// A key that the conversion changes equals none of those that it then meets.
  Value hash_of(const Record& key) const { return cast<u64>(ordering_.hash(key.as(sorted_.types()))); }
  Value owner_of(Value hash) const { return hash * Value(owners_) >> 32; }
  Value first_slot_of(Value hash) const {
    const Value slot = mul_high(hash << 32, slots_for(target_, sorted_.length()));
    return target_.serial ? slot + owner_of(hash) * most_probes : slot;
  }

  // A core hashes a chunk of keys in vectors. While it probes for one, the slot of a later one is on its way.
  void probe_in_turn(const SerialTile& tile, const Source& keys,
                     const std::function<Value(Value position, Value hash)>& is_wanted,
                     const std::function<void(Value position, const Record& key, Value first_slot)>& probe) const {
    Types types = keys.types();
    types.insert(types.begin(), 2, Type::u64);
    const tuning::Packing packing = tuning::packing(target_, types);
    Packer wanted("wanted", types, packing.chunk, packing.width);
    tile.for_each_part(packing.chunk, [&](const SerialTile& part) {
      wanted.clear();
      part.for_each_run(packing.width, [&](Value first, u32 count) {
        const Record found = vectorized(count, [&](Value k) {
          const Record key = keys.at(first + k);
          const Value hash = hash_of(key);
          return joined({is_wanted(first + k, hash), first + k, first_slot_of(hash)}, key);
        });
        wanted.append(fields_after(found, 1), mask_of(found[0]));
      });
      const Value count = wanted.count();
      const auto ask_for = [&](Value k) { slots_.load_run(wanted.at(k)[1], 1, {.cache = Cache::scattered}); };
      for_(u64{0}, minimum(count, probes_ahead), ask_for, {.unroll = 1});
      const auto next = [&](Value k) {
        ask_for(minimum(k + probes_ahead, count - 1));
        const Record own = wanted.at(k);
        probe(own[0], fields_after(own, 2), own[1]);
      };
      for_(u64{0}, count, next, {.unroll = 1});
    });
  }

  // Keys claim their slots by their positions, which one atomic can write.
  Program build_by_atomics() const {
    const Layout positions = Layout::of({tuning::count_type(target_, sorted_.capacity())});
    const Buffer claims = Buffer::scratch("claims", positions, slots_.size());
    const auto in_use = [&] { return slots_for(target_, sorted_.length()) + most_probes; };
    const auto clear = [&](Value slot, const Record&) { claims.store(slot, 0); };
    const auto claim = [&](Value position, const Record& key_and_head) {
      const Record key = without_flag(key_and_head);
      const Value first = first_slot_of(hash_of(key));
      if_(key_and_head.back(), [&] {
        entries_.store(position, joined(key, note_(position)));
        Variable slot(first), is_placed(false);
        while_([&] { return !is_placed && slot < first + most_probes; },
               [&] {
                 is_placed = claims.atomic_cas(slot, 0, position + 1) == 0;
                 slot += 1;
               });
      });
    };
    const auto fill = [&](Value slot, const Record& claimed) {
      const Record vacant = zeros(slots_.types());
      const Record entry = Source(entries_).at_or(sorted_.length() > 0, maximum(claimed[0], 1U) - 1, vacant);
      slots_.store(slot, where(claimed[0] != 0, entry, vacant));
    };
    return fuse({for_each_element("index_clear", target_, positions_of(claims).limited_to(in_use), clear),
                 for_each_element("index_claim", target_, Source::zip({sorted_, heads_of_runs(sorted_)}), claim),
                 for_each_element("index_fill", target_, Source(claims).limited_to(in_use), fill)});
  }

  // Atomics would pass each line to and fro between the cores. So each reads all the keys, and enters those of its
  // part.
  Program build_by_owners() const {
    return for_each_index("index_parts", target_, owners_, [&](Value owner) {
      const auto start_of = [&](Value part) {
        const Value end = slots_for(target_, sorted_.length()) + part * most_probes;
        return where(part < Value(owners_), first_slot_of(((part << 32) + Value(owners_) - 1) / Value(owners_)), end);
      };
      for_(start_of(owner), start_of(owner + 1), [&](Value slot) { slots_.store(slot, zeros(slots_.types())); });
      const auto is_own = [&](Value position, Value hash) {
        return owner_of(hash) == owner && heads_of_runs(sorted_).at(position)[0];
      };
      probe_in_turn({u64{0}, sorted_.length()}, sorted_, is_own, [&](Value position, const Record& key, Value first) {
        const Record entry = joined(key, note_(position));
        Variable slot(first);
        const auto is_taken = [&] { return slots_.load_record(slot).back() != 0; };
        while_([&] { return is_taken() && slot + 1 < first + most_probes; }, [&] { slot += 1; });
        if_(is_taken(), [&] { entries_.store(position, entry); }, [&] { slots_.store(slot, entry); });
      });
    });
  }

  Record find(const Record& sought, Value first) const {
    const u32 fields = ordering_.fields();
    RecordVariable entry(slots_.load_record(first));
    // A core has entered its keys in order, so each has passed over none but lesser ones.
    const auto is_other = [&] {
      return entry.get().back() != 0 &&
             (target_.serial ? ordering_.before(entry, sought) : differ(first_fields(entry, fields), sought));
    };
    if_(is_other(), [&] {
      Variable slot(first);
      while_([&] { return is_other() && slot + 1 < first + most_probes; },
             [&] { entry = slots_.load_record(slot += 1); });
      if_(is_other(), [&] {
        const Value length = sorted_.length();
        const Value position =
            first_where(u64{0}, length, [&](Value each) { return !ordering_.before(sorted_.at(each), sought); });
        entry = zeros(slots_.types());
        if_(position < length,
            [&] { if_(!differ(sorted_.at(position), sought), [&] { entry = entries_.load_record(position); }); });
      });
    });
    const Record note = fields_after(entry, fields);
    return target_.serial ? where(differ(first_fields(entry, fields), sought), zeros(note.types()), note) : note;
  }

  const Target& target_;
  const Source& sorted_;
  const KeyNote& note_;
  Ordering ordering_;
  Size owners_;     ///< So many cores each fill a part of the slots, after which comes room for their last probes.
  Buffer entries_;  ///< Where a run starts, this has its key and its note, at least if it was left out.
  Buffer slots_;    ///< Each has an entry, or zeros.
};

}  // namespace

Program look_up_program(const char* name, const Target& target, const Source& sorted, const KeyNote& note,
                        const Source& sought, const std::function<void(Value, const Record&)>& write) {
  return KeyIndex(target, sorted, note).look_up(name, sought, write);
}

}  // namespace upsweep

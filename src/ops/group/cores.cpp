// A core groups its share in order. Its index grows with the groups, so that it stays sparse and yet in cache.
//
// The share's first key has the entry 0, which is also what a vacant slot holds. So the usual element takes one
// comparison, and no test for a vacancy.
#include "collective/records.hpp"
#include "ops/group/partials.hpp"

namespace upsweep {
namespace {

class CoreTable {
 public:
  CoreTable(const GroupJob& job, const Buffer& index, const Record& first_key)
      : job_(job),
        index_(index),
        base_(group_index() * Value(index.size() / job.shape.shares)),
        most_slots_(cast<u32>(Value(job.shape.entries * tuning::table::core_slots_per_entry))),
        slots_(minimum(most_slots_, job.shape.first_slots)),
        used_(0U) {
    add_entry(first_key);
    rebuild_index();
  }

  Value used() const { return used_; }
  Value has_room() const { return used_ <= Value(job_.shape.entries); }

  /// Gives the entry of the key, which may be new. If the table gives up instead, that is any entry.
  Value entry_of(const Record& key) {
    Variable slot(first_slot(job_.ordering.hash(key), slots_)), entry(index_.load(base_ + slot));
    const auto is_other = [&] { return differ(job_.keys.load_record(job_.place(group_index(), entry)), key); };
    if_(is_other(), [&] {
      const Value last = slot + (tuning::table::most_probes - 1);
      while_([&] { return entry != 0 && slot < last && is_other(); },
             [&] { entry = index_.load(base_ + (slot += 1)); });
      const auto insert = [&] {
        entry = used_;
        index_.store(base_ + slot, entry);
        add_entry(key);
        if_(used_ * tuning::table::core_slots_per_entry > slots_, [&] {
          slots_ = minimum(tuning::table::core_index_growth * slots_, most_slots_);
          rebuild_index();
        });
      };
      if_(is_other(), [&] { if_(entry == 0 && used_ < Value(job_.shape.entries), insert, [&] { give_up(); }); });
    });
    return entry;
  }

 private:
  void give_up() { used_ = Value(job_.shape.entries) + 1; }

  void add_entry(const Record& key) {
    job_.keys.store(job_.place(group_index(), used_), key);
    if (job_.op) job_.totals->store(job_.place(group_index(), used_), job_.op->identity());
    used_ += 1;
  }

  void rebuild_index() {
    for_(u64{0}, slots_ + tuning::table::most_probes, [&](Value slot) { index_.store(base_ + slot, 0); });
    const auto index_entry = [&](Value entry) {
      Variable slot(first_slot(job_.ordering.hash(job_.keys.load_record(job_.place(group_index(), entry))), slots_));
      const Value end = slot + tuning::table::most_probes;
      while_([&] { return index_.load(base_ + slot) != 0 && slot < end; }, [&] { slot += 1; });
      if_(slot < end, [&] { index_.store(base_ + slot, entry); }, [&] { give_up(); });
    };
    for_(1U, used_, index_entry, {.unroll = 1});
  }

  const GroupJob& job_;
  const Buffer& index_;
  Value base_;
  Value most_slots_;
  Variable slots_;
  Variable used_;
};

}  // namespace

Program group_on_cores(const GroupJob& job) {
  const Size slots = job.shape.entries * tuning::table::core_slots_per_entry + tuning::table::most_probes;
  const Buffer index = Buffer::scratch("group_index", layout_of<u32>(), job.shape.shares * slots);
  const u32 fields = job.ordering.fields();
  return kernel("group_shares", job.target, {job.shape.shares}, [&] {
    const std::pair<Value, Value> share = job.bounds(group_index());
    Variable count(0U);
    if_(share.first < share.second, [&] {
      CoreTable table(job, index, first_fields(job.items.at(share.first), fields));
      Variable next(share.first);
      const auto add_next = [&] {
        const Record item = job.items.at(next);
        const Value place = job.place(group_index(), table.entry_of(first_fields(item, fields)));
        if (job.op) job.totals->store(place, (*job.op)(job.totals->load_record(place), fields_after(item, fields)));
        next += 1;
      };
      while_([&] { return next < share.second && table.has_room(); }, add_next);
      count = table.used();
    });
    job.counts.store(group_index(), count);
  });
}

}  // namespace upsweep

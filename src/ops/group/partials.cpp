#include "ops/group/partials.hpp"

#include "collective/lanes.hpp"
#include "upsweep/collective/group.hpp"

namespace upsweep {
namespace {

constexpr u32 no_groups = ~0U;

/// Each share finds where its entries go in the list, and the first notes how long that is.
Program list_entries(const GroupJob& job, const Buffer& places, const Buffer& length) {
  const Tiling tiling = tuning::task_tiling(job.target);
  const auto list = [&] {
    const Monoid add(Op::add, Types(3, Type::u32));
    RecordVariable own(add.identity());
    const auto count_share = [&](Value share) {
      const Value count = job.counts.load(share);
      own = add(own, Record{count, where(share < group_index(), count, 0U), count > Value(job.shape.entries)});
    };
    across_group(group_count(), count_share);
    const Record sums = group_reduce(own, add);
    const Value all = sums[0], earlier = sums[1], gave_up = sums[2] != 0;
    if_(global_index() == 0, [&] {
      length.store(0, where(gave_up, no_groups, all));
      job.some_gave_up.store(0, 0);
    });
    across_group(where(gave_up, 0U, job.counts.load(group_index())),
                 [&](Value entry) { places.store(earlier + entry, job.place(group_index(), entry)); });
  };
  return kernel("group_list", job.target, tiling.grid(job.shape.shares), [&] { job.unless_idle(list); });
}

}  // namespace

std::optional<Partials> group_shares(const Target& target, const Source& keys, const Source& values,
                                     const std::optional<Monoid>& op, bool deterministic) {
  const bool keeps_bits = deterministic && op && op->rounds();
  if (!target.serial && (keeps_bits || (op && !op->commutative()))) return {};
  // A core adds a share's values one after another, so f32 would lose digits. A user's monoid gets short shares.
  const std::optional<Monoid> sums = op && target.serial ? op->in_double() : op;
  const Source items = op ? Source::zip({keys, values}) : keys;
  const std::optional<tuning::GroupTableShape> shape =
      tuning::group_table_shape(target, items, keys.types(), sums, keeps_bits);
  if (!shape) return {};

  const Size all = shape->second_shares * shape->entries;
  const GroupJob job{
      .target = target,
      .shape = *shape,
      .ordering = Ordering(keys.types()),
      .items = items,
      .op = sums,
      .keys = Buffer::scratch("group_keys", Layout::of(keys.types()), all),
      .totals = sums ? std::optional(Buffer::scratch("group_totals", Layout::of(sums->types()), all)) : std::nullopt,
      .counts = Buffer::scratch("group_counts", layout_of<u32>(), shape->second_shares)};
  const Buffer places = Buffer::scratch("group_places", layout_of<u32>(), all);
  const Buffer length = Buffer::scratch("group_length", layout_of<u32>(), 1);
  const auto gave_up = [length] { return length.load(0) == no_groups; };
  const auto try_again = [=](const Source& reordered) {
    GroupJob second = job;
    second.shape.shares = job.shape.second_shares;
    second.items = reordered;
    second.is_second_try = true;
    return fuse({group_on_chip(second), list_entries(second, places, length)});
  };
  return Partials{
      .program = fuse({target.serial ? group_on_cores(job) : group_on_chip(job), list_entries(job, places, length)}),
      .gave_up = gave_up,
      .places = Source(places).limited_to([=] { return cast<u64>(where(gave_up(), 0U, length.load(0))); }),
      .keys = job.keys,
      .totals = op ? std::optional(Source(*job.totals).as(op->types())) : std::nullopt,
      .try_again = try_again};
}

}  // namespace upsweep

#include "collective/heads.hpp"

#include "collective/lanes.hpp"

namespace upsweep {

Monoid flagged(const Monoid& op, Type flag) {
  Types types = op.types();
  types.push_back(flag);
  std::vector<u64> identity(op.identity_bits().begin(), op.identity_bits().end());
  identity.push_back(0);
  const auto combine = [op, flag](const Record& earlier, const Record& later) {
    return with_flag(op(restarted(later.back(), without_flag(earlier), op), without_flag(later)),
                     flag == Type::boolean ? earlier.back() || later.back() : earlier.back() + later.back());
  };
  return {combine, types, identity};
}

Source heads_of_runs(const Source& keys) {
  const auto is_head_at = [keys](Value index) {
    Variable head(true);
    if_(index - 1 < Value(keys.capacity()), [&] { head = differ(keys.at(index - 1), keys.at(index)); });
    return Record(head.get());
  };
  return Source::generate(keys.capacity(), is_head_at).limited_to(keys);
}

Heads::Heads(u32 tile_size) : words_(Buffer::shared("heads", layout_of<u32>(), divide_up(tile_size, 32U))) {
  across_group(divide_up(tile_size, 32U), [&](Value word) { words_.store(word, 0); });
  barrier();
}

void Heads::mark(Value position, Value bits) const {
  words_.atomic_update(Op::bit_or, position / 32, bits << position % 32, {.scope = Scope::group});
}

Value Heads::of_run(Value position, u32 run) const {
  return words_.load(position / 32) >> position % 32 & ((1U << run) - 1);
}

SegmentedRounds::SegmentedRounds(const Monoid& op, const Record& total)
    : op_(op), running_(without_flag(total)), has_head_(total.back()) {}

Record SegmentedRounds::advance(const Run& run, Value heads) {
  Record tail = run[0];
  for (u32 k = 1; k < run.size(); ++k) tail = op_(restarted(is_head(heads, k), tail, op_), run[k]);

  // One ballot tells each lane how far back it may reach, so no flag has to be shuffled.
  const Value lane = subgroup_lane(), voters = narrow_ballot(heads != 0);
  const Value up_to_here = voters << (8 * size_of(voters.type()) - 1 - lane);
  const Value reach = minimum(cast<u32>(leading_zeros(up_to_here)), lane);
  RecordVariable scanned(tail);
  for (u32 distance = 1; distance < subgroup_size(); distance *= 2) {
    const Record earlier = shuffle_up(scanned, distance);
    if_(reach >= distance, [&] { scanned = op_(earlier, scanned); });
  }
  const Record inclusive = op_(restarted(up_to_here != 0, running_, op_), scanned);

  const Record before =
      with_flag(subgroup_size() == 1 ? running_.get() : where(lane == 0, running_.get(), shuffle_up(inclusive, 1)),
                has_head_ || (up_to_here << 1) != 0);
  running_ = shuffle(inclusive, subgroup_size() - 1);
  has_head_ = has_head_ || voters != 0;
  return before;
}

}  // namespace upsweep

#include "collective/tile_chain.hpp"

#include "collective/lanes.hpp"
#include "collective/state.hpp"
#include "dsl/trace.hpp"

namespace upsweep {
namespace {

constexpr u32 epoch_mask = (1U << 30) - 1;
constexpr u32 poll_nanoseconds = 100;

}  // namespace

TileChain::TileChain(Monoid op, const Size& tiles)
    : op_(std::move(op)),
      layout_(Layout::of(op_.types())),
      band_size_(std::max(subgroup_size(), 2U)),
      words_per_slot_(divide_up(layout_.size, 4U)),
      words_(state::declare((tiles + tiles / (band_size_ - 1)) * words_per_slot_)) {
  const Value ticket = from_first_subgroup("ticket", {Type::u64}, [&] { return Record(draw_ticket()); })[0];
  epoch_ = cast<u32>(ticket >> 32) & epoch_mask;
  tile_ = cast<u32>(ticket);
}

Value TileChain::draw_ticket() const {
  Variable ticket(u64{0});
  if_(subgroup_lane() == 0, [&] {
    ticket = words_.atomic_update(Op::add, state::ticket_word, 1);
    // Whoever draws the last ticket opens the next epoch.
    if_(cast<u32>(ticket) == group_count() - 1, [&] {
      const Value epoch = cast<u32>(ticket >> 32) & epoch_mask;
      words_.atomic_store(state::ticket_word, cast<u64>(epoch + 1) << 32);
      if_((epoch & epoch_mask / 2) == epoch_mask / 2, [&] { clear_stale_words(epoch); });
    });
  });
  return ticket;
}

/// Runs twice in each cycle of the epochs, so that no word lives to see its own epoch again.
void TileChain::clear_stale_words(Value epoch) const {
  const u16 buffer = detail::Trace::current().position_of(words_.id());
  const Value end = emit({.opcode = ir::Opcode::buffer_size, .type = Type::u64, .buffer = buffer});
  const auto clear = [&](Value index) {
    const Value word = words_.atomic_load(index);
    if_((word >> 34) != epoch, [&] { words_.atomic_cas(index, word, 0); });
  };
  for_(state::header_words, end, clear, {.unroll = 1});
}

void TileChain::publish(Value slot, const Record& total) const {
  const std::vector<Value> payload = to_words(total, layout_, Type::u32);
  const Value first = cast<u64>(slot) * words_per_slot_ + state::header_words;
  for (u32 i = 0; i < words_per_slot_; ++i) words_.atomic_store(first + i, cast<u64>(tag()) << 32 | payload[i]);
}

Record TileChain::wait_for(Value slot) const {
  RecordVariable own(op_.identity());
  const auto is_pending = [&] {
    const Value first = cast<u64>(slot) * words_per_slot_ + state::header_words;
    Value is_ready = true;
    std::vector<Value> payload;
    for (u32 i = 0; i < words_per_slot_; ++i) {
      const Value word = words_.atomic_load(first + i);
      is_ready = is_ready && cast<u32>(word >> 32) == tag();
      payload.push_back(cast<u32>(word));
    }
    own = from_words(payload, layout_);
    return !is_ready;
  };
  while_(is_pending, [] { pause_for(poll_nanoseconds); });
  return own;
}

/// Each of the first `count` lanes waits for one slot.
Record TileChain::total_of(Value first_slot, Value count) const {
  RecordVariable own(op_.identity());
  if_(subgroup_lane() < count, [&] { own = wait_for(first_slot + subgroup_lane()); });
  return subgroup_reduce(own, op_);
}

Record TileChain::look_back_alone(const Record& total, Value rank, Value first_slot, Value pitch) const {
  // A slot has the total of as many tiles as the lowest bit of its rank plus one says (Fenwick, 1994).
  RecordVariable before(op_.identity());
  Variable left(rank);
  const auto take_lowest_bit = [&] {
    before = op_(wait_for(first_slot + cast<u64>(left - 1) * pitch), before);
    left &= left - 1;
  };
  while_([&] { return left > (rank & (rank + 1)); }, take_lowest_bit);
  publish(first_slot + cast<u64>(rank) * pitch, op_(before, total));
  while_([&] { return left > 0; }, take_lowest_bit);
  return before;
}

Record TileChain::look_back(const Record& total, const Record& init) const {
  return from_first_subgroup("tile_prefix", op_.types(), [&] {
    // The slots of each level follow those of the level below.
    Variable member(tile_), first_slot(0U), members(group_count()), is_last(true);
    RecordVariable before(op_.identity());
    const auto next_level = [&] {
      const Value rank = member % band_size_, closes_band = rank == band_size_ - 1;
      if_(subgroup_lane() == 0 && is_last && !closes_band, [&] { publish(first_slot + member, op_(before, total)); });
      before = op_(total_of(first_slot + member - rank, rank), before);
      is_last = is_last && closes_band;
      first_slot += members;
      members /= band_size_;
      member /= band_size_;
    };
    while_([&] { return member > 0 || is_last; }, next_level);
    return op_(init, before);
  });
}

}  // namespace upsweep

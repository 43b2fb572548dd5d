#include "ops/selection/narrowing.hpp"

#include "collective/lanes.hpp"
#include "collective/records.hpp"

namespace upsweep {
namespace {

/// This stands for what is left to count once the digits are settled, or once weights have proved too few.
Value nothing_to_count(Type type) { return Value::from_bits(type, ~u64{0} >> (64 - 8 * size_of(type))); }

Value agrees(const Words& item, const Words& prefix, const Words& masks) {
  Value all = true;
  for (std::size_t i = 0; i < masks.size(); ++i) all = all && ((item[i] ^ prefix[i]) & masks[i]) == 0;
  return all;
}

}  // namespace

Layout NarrowingShape::known() const {
  Types types(words(), Type::u32);
  types.push_back(sum_type());
  return Layout::of(types);
}

Narrowing::Narrowing(const NarrowingShape& shape, Value length)
    : shape_(shape),
      position_bits_(shape.position_words > 0 ? 64U - cast<u32>(leading_zeros(maximum(cast<u64>(length), u64{1}) - 1))
                                              : Value(0U)),
      left_(0U),
      low_(Buffer::shared("counters", layout_of<u32>(), shape.counters())),
      known_(Buffer::shared("known", shape.known(), shape.targets)) {
  if (shape.sum_type() == Type::u64) high_ = Buffer::shared("carries", layout_of<u32>(), shape.counters());
  if (shape.targets > 1) buckets_ = Buffer::shared("buckets", layout_of<u32>(), shape.buckets());
}

void Narrowing::clear() const {
  across_group(shape_.counters(), [&](Value each) {
    low_.store(each, 0);
    if (high_) high_->store(each, 0);
  });
  barrier();
}

void Narrowing::start(const std::function<Value(Value)>& before) {
  const auto start_one = [&](Value number) {
    const Record undecided(shape_.words(), 0U);
    known_.store(number, joined(undecided, before(number)));
  };
  across_group(shape_.targets, start_one, 1);
  left_ = 32 * shape_.position_words + shape_.code_bits;
  clear();
}

Digit Narrowing::digit() const {
  const Value word = (left_ - 1) / 32, top = left_ - 32 * word, bits = minimum(top, shape_.width);
  return {word, top - bits, (1U << bits) - 1};
}

Words Narrowing::decided(Value left) const {
  Words masks;
  for (u32 low = 0; low < 32 * shape_.words(); low += 32)
    masks.push_back(cast<u32>(~u64{0} << minimum(maximum(left, low) - low, 32U)));
  return masks;
}

Words Narrowing::found(Value number) const { return first_fields(known_.load_record(number), shape_.words()); }

void Narrowing::add(Value counter, Value weight) const {
  if (!high_) return void(add_in_group(low_, counter, 1U));
  const Value own = cast<u32>(weight), earlier = add_in_group(low_, counter, own);
  const Value carried = cast<u32>(cast<u64>(weight) >> 32) + cast<u32>(earlier + own < earlier);
  if_(carried != 0, [&] {
    // All sums above the greatest weight mean the same, so one that grows far past it is set back.
    constexpr u32 ceiling = 1 << 24;
    if_(add_in_group(*high_, counter, carried) > ceiling,
        [&] { high_->atomic_update(Op::min, counter, ceiling, {.scope = Scope::group}); });
  });
}

Value Narrowing::bucket_of(const Words& item, const Words& masks) const {
  Value hash = 0U;
  for (std::size_t i = 0; i < masks.size(); ++i) hash = (hash ^ (item[i] & masks[i])) * 0x9E3779B1U;
  return hash >> (32 - std::countr_zero(shape_.buckets()));
}

void Narrowing::hash_targets(const Words& masks) const {
  across_group(shape_.buckets(), [&](Value each) { buckets_->store(each, 0); });
  barrier();
  const auto enter = [&](Value number) {
    buckets_->atomic_update(Op::bit_or, bucket_of(found(number), masks), 0x80000000U >> number,
                            {.scope = Scope::group});
  };
  across_group(shape_.targets, enter, 1);
  barrier();
}

Value Narrowing::target_of(const Words& item, Value exists, const Words& masks) const {
  Variable untried(where(exists, buckets_->load(bucket_of(item, masks)), 0U)), first(~0U);
  while_([&] { return untried != 0; },
         [&] {
           const Value number = cast<u32>(leading_zeros(untried)), is_it = agrees(item, found(number), masks);
           first = where(is_it, number, ~0U);
           untried = where(is_it, 0U, untried ^ 0x80000000U >> number);
         });
  return first;
}

void Narrowing::count(const std::function<void(const Counter&)>& items) const {
  const Digit next = digit();
  const Words masks = decided(left_), prefix = found(0U);
  if (buckets_) hash_targets(masks);
  Variable highest(0U);
  items([&](const Words& item, Value exists, const std::function<void(const Add&)>& body) {
    const Value number = buckets_ ? target_of(item, exists, masks) : Value(0U);
    if_(buckets_ ? number != ~0U : exists && agrees(item, prefix, masks), [&] {
      body([&](Value weight) {
        add(number * shape_.radix() + next(item), weight);
        if (shape_.has_weights) highest = maximum(highest, next(item));
      });
    });
  });
  if (shape_.has_weights) low_.atomic_update(Op::max, shape_.counters() - 1, highest, {.scope = Scope::group});
  barrier();
}

Value Narrowing::total(Value counter) const {
  if (!high_) return low_.load(counter);
  const Value sum = cast<u64>(high_->load(counter)) << 32 | low_.load(counter);
  return shape_.has_weights ? minimum(sum, most_weight) : sum;
}

void Narrowing::fix_digit_of(Value number, Value following, Value slack) const {
  const Digit next = digit();
  const Words masks = decided(left_), later_masks = decided(following);
  const Record known = known_.load_record(number);
  const Value base = buckets_ ? target_of(found(number), true, masks) * shape_.radix() : Value(0U);
  const u32 run = divide_up(shape_.radix(), group_size());
  const Value first = minimum(lane_index() * run, shape_.radix()), wanted = known.back();
  const Monoid sum(Op::add, {shape_.sum_type()});
  Variable own(sum.identity()[0]);
  for_(first, minimum(first + run, shape_.radix()), [&](Value each) { own += total(base + each); });
  const LaneScan sums = group_scan(own.get(), sum);
  barrier();

  const auto settle = [&](Value value, Value rest, Value stops) {
    Record settled;
    for (u32 i = 0; i < shape_.words(); ++i)
      settled.push_back(known[i] | where(next.word == i, value << next.shift, 0U) | where(stops, ~later_masks[i], 0U));
    settled.push_back(where(stops, nothing_to_count(rest.type()), rest));
    known_.store(number, settled);
  };
  if_(sums.exclusive[0] <= wanted && wanted < sums.inclusive[0], [&] {
    Variable each(first), rest(wanted - sums.exclusive[0]), here(total(base + first));
    while_([&] { return here <= rest; },
           [&] {
             rest -= here;
             each += 1;
             here = total(base + each);
           });
    settle(each, rest, shape_.may_stop ? here - rest - 1 <= slack : Value(false));
  });
  if (shape_.has_weights) {
    if_(lane_index() == 0 && wanted >= sums.total[0],
        [&] { settle(low_.load(shape_.counters() - 1), nothing_to_count(wanted.type()), false); });
  }
  barrier();
}

void Narrowing::fix_digit(Value slack) {
  const Digit next = digit();
  const Value following = 32 * next.word + next.shift;
  if (shape_.targets == 1) {
    fix_digit_of(0U, following, slack);
  } else {
    for_(0U, shape_.targets, [&](Value number) { fix_digit_of(number, following, slack); }, {.unroll = 1});
  }
  left_ = where(following == 32 * shape_.position_words, position_bits_, following);
  if (shape_.may_stop)
    left_ = where(known_.load_record(0).back() == nothing_to_count(shape_.sum_type()), 0U, left_.get());
  clear();
}

void Narrowing::add_counts_to(const Buffer& counts, Value first) const {
  across_group(shape_.counters(), [&](Value each) {
    const Value own = cast<u64>(total(each));
    if_(own != 0, [&] {
      const auto update = [&](Op op) { return [&, op] { counts.atomic_update(op, first + each, own); }; };
      shape_.has_weights ? if_(each + 1 == shape_.counters(), update(Op::max), update(Op::add)) : update(Op::add)();
    });
  });
}

void Narrowing::take_counts_from(const Buffer& counts, Value first) const {
  across_group(shape_.counters(), [&](Value each) {
    const Value sum = counts.load(first + each);
    counts.store(first + each, 0);
    low_.store(each, sum);
    if (high_) high_->store(each, sum >> 32);
  });
  barrier();
}

void Narrowing::save(const Buffer& known, const Buffer& left, Value line) const {
  across_group(
      shape_.targets, [&](Value number) { known.store(line * shape_.targets + number, known_.load_record(number)); },
      1);
  if_(lane_index() == 0, [&] { left.store(line, left_.get()); });
}

void Narrowing::resume(const Buffer& known, const Buffer& left, Value line) {
  across_group(
      shape_.targets, [&](Value number) { known_.store(number, known.load_record(line * shape_.targets + number)); },
      1);
  left_ = left.load(line);
  clear();
}

}  // namespace upsweep

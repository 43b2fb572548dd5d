// Radix selection (Alabi and others, 2012). An element's rank is decided by its key and then its position, so no two
// tie. Going down from the top digit, each step counts the elements that are still in doubt and fixes one more digit of
// the line's limit. Then a select keeps the k that are not above it, and only those are sorted.
#include "base/refuse.hpp"
#include "collective/state.hpp"
#include "dsl/trace.hpp"
#include "ops/derived_sources.hpp"
#include "ops/each.hpp"
#include "ops/requirement.hpp"
#include "ops/segmented.hpp"
#include "ops/sort/division.hpp"
#include "ops/sort/job.hpp"
#include "ops/sort/lines.hpp"
#include "ops/tally.hpp"
#include "upsweep/collective/group.hpp"
#include "upsweep/ops/sorting.hpp"

namespace upsweep {
namespace {

class TopKSelection {
 public:
  TopKSelection(const Target& target, const Source& source, const Size& k, const TopKProgramOptions& options)
      : target_(target),
        source_(source),
        k_(k),
        lines_(target, source.capacity(), options.segments),
        key_(source.types(), options.largest),
        position_words_(size_of(lines_.index_type) / 4),
        shape_(tuning::selection(target, source.capacity())),
        digits_{32 * position_words_ + key_.bits(), shape_.width},
        selects_(is_above(minimum(lines_.length, source.capacity()), shape_.shortest)),
        selecting_(lines_.count * selects_),
        limits_(Buffer::scratch("limits", layout_of<u32>(), selecting_ * words())),
        wanted_(Buffer::scratch("wanted", Layout::of({lines_.index_type}), selecting_)),
        arrivals_(Buffer::scratch("arrivals", layout_of<u64>(), selecting_)),
        counts_(Buffer::scratch("counts", Layout::of({lines_.index_type}), selecting_ * (1U << shape_.width))),
        survivors_(Buffer::scratch("survivors", Layout::of({lines_.index_type}), selecting_ * k)) {}

  Program build(const Sink& sink) const {
    std::vector<Program> steps{{{}, lines_.requirements}};
    steps[0].requirements.push_back({"the input of top_k", k_, lines_.length});
    if (selects_.facts().most > 0) steps.push_back(only_if(selects_, select()));
    steps.push_back(sort_survivors(sink));
    return requiring_room(fuse(steps), "the output of top_k", sink, lines_.count * k_);
  }

 private:
  u32 words() const { return position_words_ + key_.words(); }

  Record code_of(const Record& element) const {
    const Words code = key_(element);
    return {code.begin(), code.end()};
  }

  /// The words of the key at a place in the input. Past a length that only the device knows, they are the highest.
  Record code_at(Value place) const {
    if (!source_.has_device_length()) return code_of(source_.at(place));
    RecordVariable code(highest_code());
    if_(place < source_.length(), [&] { code = code_of(source_.at(place)); });
    return code;
  }

  Record highest_code() const {
    Record code(key_.words(), ~0U);
    code.back() = ~0U >> (32 * key_.words() - key_.bits());
    return code;
  }

  Words ranked(const Record& code, Value position) const {
    Words words{cast<u32>(position)};
    if (position_words_ == 2) words.push_back(cast<u32>(position >> 32));
    words.insert(words.end(), code.begin(), code.end());
    return words;
  }

  Words limit_of(Value line) const {
    Words limit;
    for (u32 i = 0; i < words(); ++i) limit.push_back(limits_.load(cast<u64>(line) * words() + i));
    return limit;
  }

  /// The digits that are not yet fixed have all the bits set that any element can.
  Program start() const {
    const Source all = Source::generate(counts_.size(), [](Value index) { return Record(index); });
    return for_each_element("top_k_start", target_, all, [&](Value index, const Record&) {
      counts_.store(index, 0);
      if_(index < selecting_, [&] {
        const Words limit = ranked(highest_code(), ~u64{0} >> leading_zeros(Value(lines_.length) - 1));
        for (u32 i = 0; i < words(); ++i) limits_.store(index * words() + i, limit[i]);
        wanted_.store(index, k_), arrivals_.store(index, 0);
      });
    });
  }

  /// Adds to the line's counts the digits of those elements from `begin` to `end` that are still in doubt.
  void count(const Tiling& tiling, const Digit& digit, Value line, Value begin, Value end) const {
    const u32 radix = digits_.radix();
    const Words limit = limit_of(line);
    const Buffer counters = Buffer::shared("counters", layout_of<u32>(), radix);
    for_(lane_index(), radix, [&](Value each) { counters.store(each, 0); }, {.step = group_size()});
    barrier();

    Words fixed;
    const Value above = cast<u32>(~u64{0} << (digit.shift + digits_.width));
    for (u32 i = 0; i < words(); ++i) fixed.push_back(where(i == digit.word, above, where(i > digit.word, ~0U, 0U)));
    const Source codes = Source::generate(source_.capacity(), [&](Value place) { return code_at(place); });
    const auto place = [&](Value position) {
      return lines_.row ? lines_.place(line, position.as(lines_.index_type), lines_.length)
                        : line * Value(lines_.length) + position;
    };
    const auto vote = [&](Value position, const Record& code) {
      const Words own = ranked(code, position);
      Value differs = 0U;
      for (u32 i = 0; i < words(); ++i) differs |= (own[i] ^ limit[i]) & fixed[i];
      if_(differs == 0, [&] { add_in_group(counters, digit(own), 1U); });
    };
    for_each_between(codes, tiling, begin, end, vote, place);
    barrier();

    const auto flush = [&](Value each) {
      const Value own = counters.load(each);
      if_(own != 0, [&] { counts_.atomic_update(Op::add, cast<u64>(line) * radix + each, own); });
    };
    for_(lane_index(), radix, flush, {.step = group_size()});
    barrier();
  }

  /// Finds the digit that the last wanted element has. A line is done once all with that digit are wanted.
  void narrow(const Digit& digit, Value line, Value wanted) const {
    const u32 radix = digits_.radix(), run = divide_up(radix, group_size());
    const Value first = minimum(lane_index() * run, radix), end = minimum(first + run, radix);
    const Monoid add(Op::add, {lines_.index_type});
    Variable own(add.identity()[0]);
    for_(first, end, [&](Value each) { own += counts_.load(line * radix + each); });
    const Value earlier = group_scan(own.get(), add).exclusive[0];
    if_(earlier < wanted && wanted <= earlier + own, [&] {
      Variable each(first), left(wanted - earlier), count(counts_.load(line * radix + first));
      while_([&] { return count < left; },
             [&] { left -= count, each += 1, count = counts_.load(line * radix + each); });
      const Value slot = line * words() + digit.word;
      limits_.store(slot, (limits_.load(slot) & ~(digit.mask << digit.shift)) | each << digit.shift);
      wanted_.store(line, where(left == count, 0U, left.get()));
    });
    for_(first, end, [&](Value each) { counts_.store(line * radix + each, 0); });
  }

  /// A line's groups count a share each, and the last of them to finish fixes the digit.
  Program fix_digit(const Size& pass) const {
    const Tiling tiling = tuning::counting_tiling(target_, source_, false);
    const Size shares = ceil_div(lines_.length, shape_.share);
    return kernel("top_k_digit", target_, tiling.grid(selecting_ * shares), [&] {
      const Value each = cast<u32>(Value(shares)), line = (group_index() / each).as(lines_.index_type);
      const Value wanted = wanted_.load(line), begin = group_index() % each * Value(shape_.share);
      const Digit digit = digits_[cast<u32>(Value(pass))];
      if_(wanted != 0, [&] {
        count(tiling, digit, line, begin, minimum(begin + Value(shape_.share), Value(lines_.length)));
        if_(state::arrives_last(arrivals_, line, each), [&] { narrow(digit, cast<u64>(line), wanted); });
      });
    });
  }

  Program select() const {
    const Size pass = Size::parameter("digit");
    const Program step = fix_digit(pass);
    std::vector<Program> steps{start()};
    for (u32 digit = digits_.count(); digit-- > 0;) {
      const u32 lowest_bit = digit / digits_.per_word() * 32 + digit % digits_.per_word() * digits_.width;
      const Size needed = lowest_bit < 32 * position_words_ ? is_above(lines_.length, u64{1} << lowest_bit) : 1;
      if (needed.facts().most > 0) steps.push_back(only_if(needed, with_argument(step, pass, digit)));
    }

    const Source places = Source::generate(source_.capacity() * selects_, [&](Value index) {
      const auto [line, position] = lines_.split(index, lines_.length);
      return Record{line, position};
    });
    // An input that lies in the order of the lines is read in whole vectors.
    const Source codes =
        lines_.row || source_.has_device_length()
            ? places.map([&](const Record& at) { return code_at(lines_.place(at[0], at[1], lines_.length)); })
            : source_.map([&](const Record& element) { return code_of(element); });
    const Source items = Source::zip({places, codes});
    const auto position_of = [](const Record& item) { return Record(item[1]); };
    const auto keeps = [&](const Record& item) {
      return Record(!is_below(limit_of(item[0]), ranked(Record(item.begin() + 2, item.end()), item[1])));
    };
    steps.push_back(
        select_program(target_, items.map(position_of), {.mask = items.map(keeps)}, survivors_, Sink::discard()));
    return fuse(steps);
  }

  /// All of a short line counts as survivors.
  Program sort_survivors(const Sink& sink) const {
    const Size each = maximum(k_, minimum(lines_.length, shape_.shortest) * (1 - selects_));
    const Size all = minimum(lines_.count * each, source_.capacity());
    const Source positions = Source::generate(all, [&](Value index) {
      return Source(survivors_).at_or(Value(selects_) != 0, index, lines_.split(index, each).second);
    });
    const Source codes = Source::generate(all, [&](Value index) {
      const Record code = code_at(lines_.place(lines_.split(index, each).first, positions.at(index)[0], lines_.length));
      return Record(code.rbegin(), code.rend());
    });
    Types sorted = codes.types();
    sorted.push_back(lines_.index_type);
    const Sink best = Sink::generate(all, sorted, [&](Value index, const Record& record) {
      const std::pair<Value, Value> at = lines_.split(index, each);
      if_(at.second < k_, [&] {
        const Value place = lines_.place(at.first, record.back(), lines_.length), exists = place < source_.length();
        Record result = source_.at_or(exists, place, zeros(source_.types()));
        result.push_back(where(exists, cast<i64>(record.back()), i64{-1}));
        sink.write(lines_.place(at.first, at.second, k_), result);
      });
    });
    return sort_program(target_, codes, positions, best, {.segments = {.axis = AxisSizes{lines_.count, each}}});
  }

  const Target& target_;
  Source source_;
  Size k_;
  Lines lines_;
  RadixKey key_;
  u32 position_words_;
  tuning::Selection shape_;
  Digits digits_;
  Size selects_;    ///< 1 if the lines are long enough for it, and otherwise 0.
  Size selecting_;  ///< The lines that do.
  Buffer limits_;
  Buffer wanted_;  ///< Of the elements that are in doubt, or 0 once none is.
  Buffer arrivals_;
  Buffer counts_;
  Buffer survivors_;  ///< Their positions, k for each line.
};

}  // namespace

Program top_k_program(const Target& target, const Source& source, const Size& k, const Sink& sink,
                      const TopKProgramOptions& options) {
  if (is_segmented(options.segments) && !options.segments.axis)
    refuse("top_k works on a whole input or along an axis", "leave the offsets and keys out.");
  return only_if(is_above(k, 0), TopKSelection(target, source, k, options).build(sink));
}

}  // namespace upsweep

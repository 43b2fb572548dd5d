// Scatter works on a list of writes, each a slot and a value. Large random ones are first grouped by window.
//
// For the last duplicate to win, every write bids its position for its slot, and only the highest bidder stores.
#include <algorithm>

#include "ops/atomics.hpp"
#include "ops/by_window.hpp"
#include "ops/each.hpp"
#include "ops/indexing.hpp"

namespace upsweep {
namespace {

Record fields_from(const Record& record, std::ptrdiff_t first) { return {record.begin() + first, record.end()}; }

/// One element on its way. `bid` is the position of its index.
struct Write {
  Value row;
  Value bid;
  Value element;  ///< Of the output.
  Record value;
};

class Scatter {
 public:
  Scatter(const Target& target, const Source& values, const Source& indices, const Buffer& out,
          const ScatterProgramOptions& options)
      : target_(target),
        options_(options),
        bids_(!options.unique && !options.op),
        rows_(ceil_div(out.size(), options.row.value_or(1))),
        heads_(heads_of(indices, out)),
        writes_(writes_of(values)) {
    const bool automatic = options.strategy == ScatterStrategy::automatic;
    const bool known = indices.capacity().is_constant() && out.size().is_constant();
    if (options.strategy == ScatterStrategy::by_window ||
        (automatic && known && !options.row &&
         tuning::windows_pay(target, indices.capacity().facts().most, out.size().facts().most,
                             out.id()->layout.size))) {
      const ByWindow grouped = group_by_window(target, writes_, rows_);
      steps_.push_back(grouped.program);
      heads_ = writes_ = grouped.records;
      grouped_ = true;
    }
  }

  Program build(const Buffer& out) && {
    if (bids_) {
      let_the_last_win(out);
    } else if (!options_.op) {
      apply([&](const Write& write) { out.store(write.element, write.value); });
    } else if (options_.unique) {
      const Monoid op(*options_.op, out.types());
      apply([&](const Write& write) { out.store(write.element, op(out.load_record(write.element), write.value)); });
    } else {
      combine_atomically_into(out);
    }
    return fuse(steps_);
  }

 private:
  /// For each index its row, which is all ones if the index is bad, and its bid if bids are needed.
  Source heads_of(const Source& indices, const Buffer& out) const {
    const auto whole_rows = [size = out.size(), row = options_.row.value_or(1)] { return Value(size) / Value(row); };
    const Type type = tuning::count_type(target_, out.size());
    const Source rows = checked_indices(indices, whole_rows, options_.bounds).map([=](const Record& index) {
      return Record(where(index[0] < whole_rows(), index[0], ~u64{0}).as(type));
    });
    return bids_ ? Source::zip({rows, positions_of(indices).as({tuning::count_type(target_, indices.capacity())})})
                 : rows;
  }

  /// For each value the head of its row, its column if there are rows, and the value.
  Source writes_of(const Source& values) const {
    return Source::zip(
        {options_.row ? spread_over_rows(target_, heads_, *options_.row, values.capacity()) : heads_, values});
  }

  void apply(const std::function<void(const Write&)>& body) {
    steps_.push_back(for_each_element("scatter", target_, writes_, [&](Value, const Record& record) {
      const std::ptrdiff_t head = bids_ ? 2 : 1;
      if_(record[0] < rows_, [&] {
        const Value element = options_.row ? record[0] * Value(*options_.row) + record[head] : record[0];
        body({record[0], record[head - 1], element, fields_from(record, options_.row ? head + 1 : head)});
      });
    }));
  }

  void let_the_last_win(const Buffer& out) {
    const Buffer best = Buffer::scratch("highest_bids", Layout::of({heads_.types()[1]}), rows_);
    const auto for_each_bid = [&](const char* name, const std::function<void(Value, Value)>& body) {
      steps_.push_back(for_each_element(name, target_, heads_, [&](Value, const Record& head) {
        if_(head[0] < rows_, [&] { body(head[0], head[1]); });
      }));
    };
    // Clearing just the slots that are hit keeps a few writes to a large array cheap.
    if (grouped_) {
      steps_.push_back(copy_program(target_, Source::generate(rows_, [](Value) { return Record(Value(0U)); }), best));
    } else {
      for_each_bid("scatter_clear", [&](Value row, Value) { best.atomic_store(row, 0); });
    }
    for_each_bid("scatter_bid", [&](Value row, Value bid) { best.atomic_update(Op::max, row, bid); });
    apply([&](const Write& write) {
      if_(best.load(write.row) == write.bid, [&] { out.store(write.element, write.value); });
    });
  }

  void combine_atomically_into(const Buffer& out) {
    const Type type = scalar_type(out, "scatter with an operator, unless it is unique,");
    const Buffer wide = with_atomics(out);
    if (wide.id() != out.id()) steps_.push_back(copy_program(target_, out, wide));
    apply([&](const Write& write) { combine_atomically(*options_.op, type, wide, write.element, write.value[0]); });
    if (wide.id() != out.id()) steps_.push_back(copy_program(target_, wide, out));
  }

  const Target& target_;
  const ScatterProgramOptions& options_;
  bool bids_;
  Size rows_;
  Source heads_;
  Source writes_;
  bool grouped_ = false;
  std::vector<Program> steps_;
};

}  // namespace

Program scatter_program(const Target& target, const Source& values, const Source& indices, const Buffer& out,
                        const ScatterProgramOptions& options) {
  const Source typed = values.as(options.op ? Monoid(*options.op, out.types()).types() : out.types());
  // An index that has no value must not bid.
  const Size row = options.row.value_or(1);
  const Source used = indices.limited_to([=] { return values.length() / Value(row); });
  return Scatter(target, typed, used, out, options).build(out);
}

}  // namespace upsweep

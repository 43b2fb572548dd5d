// What every part of a sort is given, and where its records are between passes.
#pragma once

#include "collective/records.hpp"
#include "ops/sort/digits.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

/// Gives scratch for so many records, without padding.
Sink scratch_records(const char* name, const Types& types, const Size& size);

struct SortRequest {
  const Target& target;
  Ordering key;
  Source records;
  Sink sink;
  ScanStrategy strategy;  ///< This says how a piece learns where its records go.
};

/// Records move to and fro between two places, and end in the sink. If that can be read back, it is one of the two.
struct SortJob : SortRequest {
  enum class Start : u8 { apart, in_sink, in_spare };

  /// Scratch is for `moved` records.
  SortJob(const SortRequest& request, const Size& moved);

  /// The compilers drop the loads of the other fields.
  Source keys() const {
    return records.map([fields = key.fields()](const Record& all) { return first_fields(all, fields); });
  }

  // A pass after which so many are `left` reads what the one before has written, and writes the sink if it is the last.
  void read_back(Value left, const std::function<void(const Source&)>& read) const;
  void write_on(Value left, const std::function<void(const Sink&)>& write) const;

  bool sink_is_home;
  Sink home;
  Sink spare;
  Start start;      ///< Which of those memories `records` reads.
  Type count_type;  ///< Numbers the records.
};

/// Gives the record at a position. Unlike a Source, it may depend on values of the kernel.
using Fetch = std::function<Record(Value)>;

/// Where a pass finds a piece's records, and where they go.
struct Move {
  /// Chooses the source for each record anew, which takes less code than a loop for each source.
  Fetch fetch(const Types& types) const;

  std::function<void(const std::function<void(const Source&)>&)> from;
  std::function<void(const std::function<void(const Sink&)>&)> to;
  /// Hears how many records have a digit, as soon as a group knows.
  std::function<void(Value digit, Value count)> counted{};
  /// The place of the first of them. A serial target gives no count.
  std::function<Value(Value digit, Value count)> first_place{};
};

/// The passes over memory. A digit that is the same in all keys gets none, so only the device knows which run.
class Passes {
 public:
  Passes(const SortJob& sort, u32 width);

  /// One pass, inside its kernel.
  struct Step {
    Value runs;
    Value index;  ///< So many run before it.
    Value left;   ///< So many run after it.
  };
  /// After the digits comes a plain copy. It runs if the records would otherwise end in the wrong place.
  Step step(Value pass) const;
  Move move(const Step& step) const;
  /// Gives the pass that has this index among those that run, or the number of digits if there are not so many.
  Value running(Value index) const;

  /// Gives the number of the pass, inside a kernel that repeat() will repeat.
  Value current() const { return cast<u32>(Value(current_)); }
  /// Runs `pass` once for each digit. All copies share their compiled kernels.
  Program repeat(const Program& pass) const;
  Program once(const Program& pass, u32 number) const;

  const SortJob& job;
  Digits digits;
  Buffer varying;  ///< For each word of the keys, the bits that are not the same in all.

 private:
  Words varying_bits() const;
  Value varies(const Words& bits, u32 digit) const;

  Size current_ = Size::parameter("digit");
};

/// The group's lanes share out the elements from `begin`, a multiple of the tiling's run, up to `end`.
void for_each_between(const Source& source, const Tiling& tiling, Value begin, Value end,
                      const std::function<void(Value, const Record&)>& body);

}  // namespace upsweep

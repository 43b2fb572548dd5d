// The lines or segments of a selection, and which group takes what part of them. A line that would keep one group busy
// for too long is shared out, and the last of its groups to finish goes on alone.
#pragma once

#include "ops/sort/digits.hpp"
#include "ops/sort/lines.hpp"

namespace upsweep {

/// This is a line or a segment. Its places count in SelectionJob::items.
struct Span {
  Value line;
  Value first;   ///< The place where the line starts.
  Value length;  ///< So many elements of the line exist.
};

/// Every part of a selection is given this.
class SelectionJob {
 public:
  /// Each element of `source` starts with a key of these types. A weight may follow.
  SelectionJob(const Target& for_target, const Source& source, const Types& keys, bool is_descending,
               const Segments& cut);

  Span span(Value line) const;
  /// Gives an element's key and the position that the caller sees, or zeros and -1.
  Record result(const Span& span, Value exists, Value position) const;
  /// Gives the place in the output of a line's result `number`, if each line has `results`.
  Value result_place(Value line, Value number, const Size& results) const;
  /// Gives the words of each element's key, and then its weight if it has one.
  Source codes() const;
  /// Puts a position below the words of a code, so that no two elements tie.
  Words ranked(const Record& code, Value position) const;
  Value position_in(const Words& ranked) const;

  u32 position_words() const { return size_of(index_type) / 4; }
  u32 ranked_words() const { return position_words() + key.words(); }
  bool has_offsets() const { return segments.offsets.has_value(); }
  bool ends_on_device() const { return source_.has_device_length(); }
  bool has_weights() const { return items.types().size() > key.fields(); }
  Size mean_length() const {
    return has_offsets() ? items.capacity() / maximum(count, 1) : minimum(lines.length, items.capacity());
  }

  const Target& target;
  Ordering key;
  bool descending;
  Segments segments;
  Lines lines;   ///< With offsets, this takes the input for one line.
  Source items;  ///< The source, with each line's elements side by side.
  Size count;
  Type index_type;
  Program prelude;  ///< This must run first.

 private:
  Source source_;
  std::function<Value(Value)> offset_;
};

/// This is the calling group's part of a line.
struct Share : Span {
  /// Whether this group is the last of its line to get here. It then sees what the others have written.
  Value arrives_last() const;

  Value begin;        ///< The share has the places from here,
  Value end;          ///< and up to here.
  Value count = 1U;   ///< The line has so many shares.
  Value slot = 0U;    ///< Each share has a slot of its own, and the line's first share has this one.
  Value number = 0U;  ///< This share comes after so many others of the line.
  Value shared = 0U;  ///< Each line that is shared out has a number of its own, below Sharing::lines.
};

class Sharing {
 public:
  using Body = std::function<void(const tuning::SelectionShape&, const Share&)>;

  /// Each share has `least` elements or more.
  Sharing(const SelectionJob& job, const tuning::SelectionShape& usual, const Size& least);

  /// Gives a group to each line that is not shared out. Short lines take the other shape, if there is one.
  Program for_each_whole(const char* name, const std::optional<tuning::SelectionShape>& for_short,
                         const Body& body) const;
  Program for_each_part(const char* name, const Body& body) const;

  Size has_parts = 0;  ///< This is 1 if some line may be shared out, and otherwise 0.
  Size parts = 0;      ///< So many groups may get a part, and there are as many slots.
  Size lines = 0;

 private:
  const SelectionJob& job_;
  tuning::SelectionShape usual_;
  Size each_ = 1;  ///< Lines of one length have so many shares. With offsets, a share has about so many elements.
};

/// Some elements for each lane, whose loads are in flight together.
struct HeldItems {
  /// The tile starts at a multiple of the tiling's run, and its elements exist from `begin` up to `end`.
  HeldItems(const Source& source, const Tiling& tiling, Value start, Value begin, Value end);

  Run items;
  std::vector<Value> places;
  Value exist;  ///< This u32 has a bit for each item.
};

/// A core tests the places from `begin` up to `end` in vectors, and calls `body` on those that pass, in order.
void for_each_passing(Value begin, Value end, u32 width, const std::function<Value(Value)>& passes,
                      const std::function<void(Value)>& body);

}  // namespace upsweep

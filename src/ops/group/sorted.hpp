#pragma once

#include "collective/digit_tile.hpp"
#include "ops/derived_sources.hpp"
#include "ops/sort/pause.hpp"
#include "ops/tuning.hpp"

namespace upsweep {

struct SortedInScratch {
  Program program;
  Source keys;
  Source values;
};

/// `values` is as long as `keys`, and may have no fields.
inline SortedInScratch sort_into_scratch(const Target& target, const Source& keys, const Source& values,
                                         SortStrategy strategy = SortStrategy::automatic,
                                         const std::optional<SortPause>& pause = {}) {
  const auto room_for = [&](const Source& part) {
    return packed_records(part.types(),
                          [&](const Layout& layout) { return Buffer::scratch("sorted", layout, keys.capacity()); });
  };
  const auto contents = [&](const Sink& sink) { return sink.contents().value().limited_to(keys); };
  const Sink sorted = room_for(keys);
  if (values.types().empty())
    return {sort_with_pause(target, keys.types(), keys, sorted, strategy, pause), contents(sorted), values};
  const Sink moved = room_for(values);
  return {
      sort_with_pause(target, keys.types(), Source::zip({keys, values}), Sink::unzip({sorted, moved}), strategy, pause),
      contents(sorted), contents(moved)};
}

inline Source without_fields(const Source& source) {
  return source.replaced({}, [](Value, u32 count) { return Run(count); });
}

/// Gives the position of each element, in the narrowest type that holds all.
inline Source narrow_positions(const Target& target, const Source& source) {
  return positions_of(source).as({tuning::count_type(target, source.capacity())}).limited_to(source);
}

}  // namespace upsweep

// A hash table of sorted keys, in which most look-ups touch one line of memory. A key that finds no slot in a few
// probes is left out, and a look-up that meets so many other keys does a binary search. So no choice of keys makes it
// slow.
#pragma once

#include "collective/ordering.hpp"

namespace upsweep {

/// Gives what is noted about the run of equal keys that starts at a position. Its last field is not zero.
using KeyNote = std::function<Record(Value position)>;

/// Indexes `sorted`. Then `write` gets the position of each of `sought`, whose fields may have any types, and the note
/// of an equal key or else zeros.
Program look_up_program(const char* name, const Target& target, const Source& sorted, const KeyNote& note,
                        const Source& sought, const std::function<void(Value, const Record&)>& write);

}  // namespace upsweep

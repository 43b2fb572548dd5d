// The words by which the groups of one launch talk. A device zeroes them once; after that every launch leaves them
// ready for the next, so an operation needs no clearing launch and nothing from the host.
#pragma once

#include "base/scalars.hpp"
#include "dsl/words.hpp"

namespace upsweep::state {

constexpr u32 ticket_word = 0;    ///< The epoch in the high half, and the next tile to claim in the low.
constexpr u32 arrivals_word = 1;  ///< How many groups have finished. Zero between launches.
constexpr u32 header_words = 16;  ///< Status words start on a cache line of their own.

inline Buffer declare(const Size& status_words) {
  return declare_buffer("state", Layout::of({Type::u64}), status_words + header_words, ir::Access::read_write,
                        ir::Storage::state, 16);
}

/// Whether this group is the last of its launch to get here. If so, it sees what the first lane of every group wrote
/// before this call.
Value arrives_last();

}  // namespace upsweep::state

// Files that are too large to be read whole.
#pragma once

#include "dynamic/streamed.hpp"
#include "flags.hpp"

namespace upsweep::cli {

using MappedArrays = dynamic::ByRole<dynamic::HostTensor>;

/// The inputs that are to stay in their files: none, unless the call is over its budget and can be streamed.
MappedArrays map_large_inputs(const CallFlags& flags);

/// Throws if the files that must be read whole cannot fit.
void require_room(const CallFlags& flags, const MappedArrays& mapped);
/// For a call that has run out of memory. If its files are large, throws why they were not streamed.
void explain_shortage(const CallFlags& flags);

/// `problem` has the arrays that are not `mapped`. Results that come in chunks are written here, and not returned.
catalog::Answer solve_streamed(const CallFlags& flags, const catalog::Problem& problem, MappedArrays mapped,
                               const Device& device);

}  // namespace upsweep::cli

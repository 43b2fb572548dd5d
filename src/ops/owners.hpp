#pragma once

#include "upsweep/ops/programs.hpp"

namespace upsweep {

/// On a serial target, stores each row of `values` in its slot, or combines it in with `op`, in order of position. A
/// slot past the end is dropped.
Program scatter_by_owners(const Target& target, const Source& values, const Source& slots, const Buffer& out,
                          const std::optional<Monoid>& op, const Size& row);

}  // namespace upsweep

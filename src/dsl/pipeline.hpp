// A loop whose loads run a turn ahead of their uses. A compiler is free to put each load just before its use, and some
// do so to save registers, which leaves a lane with little else to do waiting for every one. None moves a load across
// the end of a turn.
#pragma once

#include "base/scalars.hpp"
#include "upsweep/dsl/control.hpp"

namespace upsweep {

/// As for_(), where `end - begin` is a multiple of `step`. The body is traced several times, so it must build the same
/// code each time. Those of its loads run ahead that read an input at a place that follows from the turn alone.
void for_with_loads_ahead(Value begin, Value end, u32 step, const std::function<void(Value)>& body);

}  // namespace upsweep

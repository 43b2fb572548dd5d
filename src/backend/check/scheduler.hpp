#pragma once

#include <random>

#include "backend/check/interpreter.hpp"

namespace upsweep::check {

/// Runs a launch in an order that `random` picks among those that the target allows, and reports a wait that cannot
/// end. Groups start in any order, a few at a time, and any of them may stall for a while. Where the target promises
/// no forward progress, two stall until all the others have finished.
void schedule(Interpreter& interpreter, const Target& target, std::mt19937_64& random);

}  // namespace upsweep::check

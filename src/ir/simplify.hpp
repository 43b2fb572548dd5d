// Unrolled code repeats its constants and addresses many times over. Every compiler would find that out, but takes far
// longer to read the repetitions than this takes to drop them. The checker runs kernels as they were traced.
#pragma once

#include "ir/instruction.hpp"

namespace upsweep::ir {

/// Gives the kernel without the values that it has computed before, and without those that nothing uses.
Kernel simplified(Kernel kernel);

}  // namespace upsweep::ir

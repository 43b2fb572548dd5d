// Unrolled code repeats its constants and addresses many times over. Every compiler would find that out, but takes far
// longer to read the repetitions than this takes to drop them. The checker runs kernels as they were traced.
#pragma once

#include "ir/instruction.hpp"

namespace upsweep::ir {

/// Gives the kernel without the values that it has computed before, and without those that nothing uses.
Kernel simplified(Kernel kernel);

/// `is_used` has a flag for each instruction. This sets those of the effects, and of all that a flagged one depends on.
/// An assignment counts as an effect here.
void mark_used(const Kernel& kernel, std::vector<u32>& is_used);
/// Makes the flagged instructions those of `kept`, and replaces each one's flag by its position there.
void copy_used(const Kernel& kernel, std::vector<u32>& is_used, Kernel& kept);

}  // namespace upsweep::ir

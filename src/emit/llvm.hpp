// A kernel as the text of LLVM IR, for a target whose subgroups have one lane and whose groups run serially.
#pragma once

#include <string>

#include "base/scalars.hpp"
#include "upsweep/ir/program.hpp"

namespace upsweep {

constexpr const char* llvm_entry_name = "entry";

/// The type of the module's one public function, which runs one group. `arguments` are those of
/// CompiledKernel::launch, and `fault` is a Fault.
using LlvmEntry = void(const u64* arguments, u32 group, u32 groups, void* fault);

std::string emit_llvm(const ir::Kernel& kernel);

}  // namespace upsweep

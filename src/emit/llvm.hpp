// A kernel as the text of LLVM IR, for a target whose subgroups have one lane and whose groups run serially.
#pragma once

#include <string>

#include "base/scalars.hpp"
#include "upsweep/ir/program.hpp"
#include "upsweep/ir/target.hpp"

namespace upsweep {

constexpr const char* llvm_entry_name = "entry";

/// The type of the module's one public function, which runs one group. `arguments` are those of
/// CompiledKernel::launch. `fault` is a Fault and then a byte: once that is set, a group that runs for long returns.
using LlvmEntry = void(const u64* arguments, u32 group, u32 groups, void* fault);

/// The cache is the least that a core has to itself today. It is not read from the machine, so that floats round alike
/// on all of them.
constexpr Target cpu_target(u32 processors) {
  return {.subgroup_size = 1,
          .processors = processors,
          .shared_bytes = 256 * 1024,
          .register_bytes = 0,
          .cache_bytes = 256 * 1024,
          .serial = true};
}

/// The instructions that a kernel may name, beyond those that LLVM picks by itself. Each set has those before it.
enum class InstructionSet : u8 { portable, avx2, avx512, avx512_vbmi2 };

std::string emit_llvm(const ir::Kernel& kernel, InstructionSet instructions = InstructionSet::portable);

}  // namespace upsweep

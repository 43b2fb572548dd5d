// A kernel as a compute shader for Vulkan 1.2. Buffers are device addresses, so it has no descriptors.
#pragma once

#include <string>
#include <vector>

#include "emit/c_family.hpp"

namespace upsweep {

/// What a device may lack. The emitter works round it, or throws an error that names it.
struct GlslFeatures {
  u32 push_constant_bytes = 128;
  bool f64 = true;
  bool narrow_memory = true;  ///< Loads and stores of 8 and 16 bits.
  bool global_atomics_64 = true;
  bool shared_atomics_64 = true;
  bool atomic_add_f32 = false;
  bool atomic_add_f64 = false;
  bool masks_64 = true;                ///< Otherwise and, or and xor take 64 bits in halves.
  bool subgroups_reconverge = false;   ///< Whether a shader can ask for that.
  bool subgroups_in_lockstep = false;  ///< Then a subgroup's barrier has only memory to order.
};

/// The start of a shader's push constants. A grid may take several dispatches.
struct GlslGrid {
  u32 first_group;
  u32 group_count;
};

struct GlslSource {
  /// Stands for the address of a FaultRecord.
  static constexpr u32 fault_record = ~0U;

  std::string text;
  /// What the shader takes, as positions in the arguments of CompiledKernel::launch. Kernels with the same text share a
  /// pipeline, so these must follow from the text.
  std::vector<u32> arguments;
  /// The arguments follow the GlslGrid, unless they are too many. Then an address does, at which they lie.
  bool spills;
};

GlslSource emit_glsl(const ir::Kernel& kernel, const GlslFeatures& features);

}  // namespace upsweep

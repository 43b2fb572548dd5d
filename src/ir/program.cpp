#include "upsweep/ir/program.hpp"

#include <algorithm>

#include "ir/instruction.hpp"

namespace upsweep {

// Users' files do not know what an Instruction is, so they cannot have these.
ir::Kernel::Kernel() = default;
ir::Kernel::Kernel(const Kernel& other) = default;
ir::Kernel::Kernel(Kernel&& other) noexcept = default;
ir::Kernel& ir::Kernel::operator=(const Kernel& other) = default;
ir::Kernel& ir::Kernel::operator=(Kernel&& other) noexcept = default;
ir::Kernel::~Kernel() = default;

std::span<const u32> ir::Kernel::operands(const Instruction& instruction) const {
  return std::span(operand_pool).subspan(instruction.first_operand, instruction.operand_count);
}

std::vector<ir::BufferId> Program::buffers() const {
  std::vector<ir::BufferId> found;
  for (const ir::Launch& launch : launches) {
    for (const ir::BufferId& buffer : launch.kernel.buffers) {
      if (buffer->storage != ir::Storage::shared && std::ranges::count(found, buffer) == 0) found.push_back(buffer);
    }
  }
  return found;
}

std::vector<Size> Program::parameters() const {
  std::vector<Size> found;
  for (const ir::BufferId& buffer : buffers()) buffer->size.collect_parameters(found);
  for (const ir::Launch& launch : launches) {
    launch.groups.collect_parameters(found);
    for (const Size& argument : launch.kernel.arguments) argument.collect_parameters(found);
  }
  for (const ir::Requirement& requirement : requirements) {
    requirement.needed.collect_parameters(found);
    requirement.available.collect_parameters(found);
  }
  return found;
}

Program fuse(const std::vector<Program>& programs) {
  Program fused;
  for (const Program& part : programs) {
    fused.launches.insert(fused.launches.end(), part.launches.begin(), part.launches.end());
    fused.requirements.insert(fused.requirements.end(), part.requirements.begin(), part.requirements.end());
  }
  return fused;
}

}  // namespace upsweep

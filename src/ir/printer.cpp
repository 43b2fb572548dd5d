#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ir/facts.hpp"

namespace upsweep {
namespace {

using namespace ir;

template <class Enum, std::size_t count>
std::string_view pick(Enum value, const std::array<const char*, count>& names) {
  return names[static_cast<std::size_t>(value)];
}

std::string declare(const BufferInfo& buffer) {
  return fmt::format("{} {}: {}[{}]{}", pick(buffer.storage, std::array{"buffer", "scratch", "state", "shared"}),
                     buffer.name, name_of(buffer.layout.types), buffer.size.to_string(),
                     buffer.access == Access::read_only ? " read-only" : "");
}

/// What follows an instruction's name.
std::vector<std::string> details(const Kernel& kernel, const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  std::vector<std::string> parts;
  for (const u32 operand : kernel.operands(instruction)) parts.push_back(fmt::format("%{}", operand));
  const auto subscript = [&](std::size_t part, u16 buffer) {
    parts[part] = fmt::format("{}[{}]", kernel.buffers[buffer]->name, parts[part]);
  };
  if (has(opcode, reads) || has(opcode, writes)) subscript(0, instruction.buffer);
  switch (opcode) {
    case Opcode::constant: parts.push_back(scalar_to_string(instruction.type, instruction.immediate)); break;
    case Opcode::argument: parts.push_back(kernel.arguments[instruction.immediate].to_string()); break;
    case Opcode::buffer_size: parts.push_back(kernel.buffers[instruction.buffer]->name); break;
    case Opcode::copy_async: subscript(1, instruction.source_buffer); break;
    case Opcode::print:
    case Opcode::trap: parts.push_back(fmt::format("\"{}\"", message_of(kernel, instruction))); break;
    case Opcode::permute: parts.push_back(fmt::format("[{}]", fmt::join(pattern_of(kernel, instruction), " "))); break;
    case Opcode::load:
    case Opcode::store:
      if (instruction.immediate != 0)
        parts.push_back(fmt::format("stride {}", static_cast<i64>(instruction.immediate)));
      break;
    case Opcode::constant_word:
    case Opcode::element:
    case Opcode::sleep: parts.push_back(std::to_string(instruction.immediate)); break;
    case Opcode::atomic_update:
    case Opcode::subgroup_reduce: parts.emplace_back(info(instruction.combine).name); break;
    default: break;
  }
  if (opcode == Opcode::loop && instruction.immediate != 0) {
    parts.push_back(fmt::format("unroll {}", instruction.immediate));
  }
  if (instruction.words > 1) parts.push_back(fmt::format("{} words", instruction.words));
  if (instruction.cache != Cache::normal)
    parts.emplace_back(pick(instruction.cache, std::array{"", "streaming", "scattered"}));
  if (has(opcode, atomic)) {
    parts.emplace_back(pick(instruction.order, std::array{"relaxed", "acquire", "release", "acquire_release"}));
    parts.emplace_back(pick(instruction.scope, std::array{"group", "device"}));
  }
  return parts;
}

std::string print(const Launch& launch) {
  const Kernel& kernel = launch.kernel;
  std::string text =
      fmt::format("launch {}: {} groups of {}\n", kernel.name, launch.groups.to_string(), kernel.group_size);
  for (const BufferId& buffer : kernel.buffers) {
    if (buffer->storage == Storage::shared) text += fmt::format("  {}\n", declare(*buffer));
  }
  std::size_t depth = 1, id = 0;
  for (const Instruction& instruction : kernel.instructions) {
    const Opcode opcode = instruction.opcode;
    if (closes_region(opcode)) --depth;
    text.append(2 * depth, ' ');
    if (info(opcode).result != ' ') {
      const std::string width = instruction.width > 1 ? fmt::format(" x {}", instruction.width) : "";
      text += fmt::format("%{}: {}{} = ", id, name_of(instruction.type), width);
    }
    const std::vector<std::string> parts = details(kernel, instruction);
    text += fmt::format("{}{}{}\n", info(opcode).name, parts.empty() ? "" : " ", fmt::join(parts, ", "));
    if (opens_region(opcode)) ++depth;
    ++id;
  }
  return text;
}

}  // namespace

std::string to_string(const Program& program) {
  verify(program);
  std::string text;
  for (const Size& parameter : program.parameters()) text += fmt::format("parameter {}\n", parameter.to_string());
  for (const BufferId& buffer : program.buffers()) text += declare(*buffer) + "\n";
  for (const Launch& launch : program.launches) text += print(launch);
  return text;
}

}  // namespace upsweep

#include "ir/verifier.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/facts.hpp"

namespace upsweep::ir {
namespace {

[[noreturn]] void reject(const Instruction& instruction, const std::string& what, const std::string& fix,
                         ErrorKind kind = ErrorKind::kernel) {
  const std::string place = instruction.location.line() == 0 ? "" : " at " + place_of(instruction);
  throw Error(kind, fmt::format("{}{} {}", info(instruction.opcode).name, place, what), fix);
}

/// For rules that the DSL cannot break.
void require_well_formed(bool holds, const Instruction& instruction, std::string_view what) {
  if (!holds) reject(instruction, fmt::format("is malformed: {}", what), "build kernels with the DSL.");
}

Type type_for(char letter, Type own) {
  switch (letter) {
    case 'b': return Type::boolean;
    case 'w': return Type::u32;
    case 'l': return Type::u64;
    default: return own;
  }
}

bool is_wide_load(const Instruction& instruction) {
  return instruction.opcode == Opcode::load && instruction.words > 1;
}

void check_types(const Kernel& kernel, const Instruction& instruction) {
  const OpcodeInfo& row = info(instruction.opcode);
  const Type from = operand_type(kernel, instruction), to = instruction.type;
  require_well_formed(to == type_for(row.result, to), instruction, "its result has the wrong type");
  if (!contains(row.domain, from)) {
    reject(instruction, fmt::format("does not take {}", name_of(from)), "cast the operand to a type that it takes.",
           ErrorKind::type);
  }
  if (instruction.opcode == Opcode::cast && (is_half(from) || is_half(to))) {
    require_well_formed(from == Type::f32 || to == Type::f32, instruction, "16-bit floats convert only through f32");
  }
  if (instruction.opcode == Opcode::reinterpret && (size_of(from) != size_of(to) || to == Type::boolean)) {
    reject(instruction, fmt::format("cannot turn {} into {}", name_of(from), name_of(to)),
           "reinterpret between numbers of one size, or use cast().", ErrorKind::type);
  }
  if (instruction.opcode == Opcode::atomic_update || instruction.opcode == Opcode::subgroup_reduce) {
    constexpr std::array combiners{Opcode::add,     Opcode::min,    Opcode::max,
                                   Opcode::bit_and, Opcode::bit_or, Opcode::bit_xor};
    if (std::ranges::count(combiners, instruction.combine) == 0 ||
        (is_float(to) && instruction.combine != Opcode::add)) {
      reject(instruction, fmt::format("cannot apply {} to {}", info(instruction.combine).name, name_of(to)),
             "use add, or on integers min, max, and, or, xor; write anything else as a loop of atomic_cas.",
             ErrorKind::type);
    }
  }
}

void check_memory(const Kernel& kernel, const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  require_well_formed(instruction.buffer < kernel.buffers.size(), instruction, "there is no such buffer");
  if (opcode == Opcode::buffer_size) return;
  const BufferInfo& buffer = *kernel.buffers[instruction.buffer];
  const u32 bytes = instruction.words * size_of(buffer.word);
  require_well_formed(instruction.type == buffer.word, instruction, "its type is not the buffer's");
  require_well_formed(std::has_single_bit(bytes) && bytes <= buffer.alignment, instruction, "it is too wide");
  if (has(opcode, writes) && buffer.access == Access::read_only) {
    reject(instruction, fmt::format("writes to '{}', which is read-only", buffer.name),
           "declare it with Buffer::output.");
  }
  if ((acquires(instruction.order) && !has(opcode, reads)) || (releases(instruction.order) && !has(opcode, writes))) {
    reject(instruction, "has an order that it cannot keep", "acquire with a load, and release with a store.");
  }
  if (opcode != Opcode::copy_async) return;
  require_well_formed(instruction.source_buffer < kernel.buffers.size(), instruction, "there is no such source");
  const BufferInfo& source = *kernel.buffers[instruction.source_buffer];
  if (buffer.storage != Storage::shared || source.storage == Storage::shared || source.layout != buffer.layout) {
    reject(instruction, fmt::format("cannot copy '{}' to '{}'", source.name, buffer.name),
           "copy from a global buffer to a shared one of the same element type.");
  }
  require_well_formed(bytes <= source.alignment, instruction, "it is too wide");
}

/// An operand is as wide as its instruction, or is a scalar that stands for all components. A few opcodes differ.
void check_widths(const Kernel& kernel, const Instruction& instruction) {
  using enum Opcode;
  const u32 width = instruction.width;
  const auto width_of = [&](std::size_t i) { return kernel.instructions[kernel.operands(instruction)[i]].width; };
  const auto require = [&](bool holds) { require_well_formed(holds, instruction, "its widths do not fit together"); };
  require(std::has_single_bit(width) && width <= most_width);
  switch (instruction.opcode) {
    case permute:
      require(width_of(0) == width_of(1) && instruction.immediate + width <= kernel.patterns.size());
      return require(std::ranges::max(pattern_of(kernel, instruction)) < 2 * width_of(0));
    case extract: return require(width == 1 && width_of(0) > 1 && width_of(1) == 1);
    case mask: return require(width == 1 && width_of(0) > 1);
    case insert: return require(width > 1 && width_of(0) == width && width_of(1) == 1 && width_of(2) == 1);
    case look_up: return require(width == look_up_width && width_of(0) == width && width_of(1) == width);
    case compress: return require(width > 1 && width_of(0) == 1 && width_of(1) == width && width_of(2) == 1);
    case get:
    case set:
    case element: require(width_of(0) == width); break;
    case ramp: require(width > 1); break;
    case variable:
    case constant_word:
    case load:
    case store: break;
    default: require(width == 1 || has(instruction.opcode, arithmetic));
  }
  for (u32 i = 0; i < instruction.operand_count; ++i) require(width_of(i) == 1 || width_of(i) == width);
}

}  // namespace

void Verifier::require_visible(const Instruction& user, u32 id) const {
  if (id < visible_.size() && visible_[id]) return;
  reject(user, "uses a value outside the if_ or loop that made it",
         "declare a Variable before that region, and assign to it inside; in a lambda, return it from there.");
}

void Verifier::check_operands(const Kernel& kernel, const Instruction& instruction) const {
  const std::string_view letters = info(instruction.opcode).operands;
  const std::size_t expected = letters.ends_with('+')
                                   ? std::max<std::size_t>(instruction.operand_count, letters.size() - 1)
                                   : letters.size() + (letters.ends_with('*') ? instruction.words - 1U : 0U);
  require_well_formed(
      instruction.operand_count == expected && u64{instruction.first_operand} + expected <= kernel.operand_pool.size(),
      instruction, "it has the wrong number of operands");
  Type previous = instruction.type;
  std::size_t position = 0;
  for (const u32 id : kernel.operands(instruction)) {
    require_visible(instruction, id);
    const Instruction& operand = kernel.instructions[id];
    const char letter = letters[std::min(position++, letters.size() - 1)];
    require_well_formed((letter == 'v') == (operand.opcode == Opcode::variable) &&
                            (letter == 'r') == is_wide_load(operand) &&
                            (letter != 'r' || instruction.immediate < operand.words),
                        instruction, "an operand is of the wrong kind");
    Type wanted = type_for(letter, instruction.type);
    if (letter == '?' || letter == '+') wanted = operand.type;
    if (letter == '=') wanted = previous;
    if (letter == 'x') wanted = operand.type == Type::u32 ? Type::u32 : Type::u64;
    if (operand.type != wanted) {
      reject(instruction, fmt::format("was given {} where it takes {}", name_of(operand.type), name_of(wanted)),
             "cast the operand.", ErrorKind::type);
    }
    previous = operand.type;
  }
}

void Verifier::follow_regions(const Kernel& kernel, const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  const Opcode innermost = open_.empty() ? Opcode::end : kernel.instructions[open_.back()].opcode;
  require_well_formed(opcode != Opcode::else_ || innermost == Opcode::if_, instruction, "it follows no if");
  require_well_formed(opcode != Opcode::end || !open_.empty(), instruction, "no region is open");
  require_well_formed(opcode != Opcode::break_unless || innermost == Opcode::loop, instruction,
                      "it is not directly inside a loop");
  if (closes_region(opcode)) {
    std::fill(visible_.begin() + open_.back(), visible_.end(), false);
    open_.pop_back();
  }
  if (opens_region(opcode)) open_.push_back(static_cast<u32>(visible_.size()));
}

void Verifier::check_next(const Kernel& kernel) {
  const Instruction& instruction = kernel.instructions[visible_.size()];
  const Opcode opcode = instruction.opcode;
  check_operands(kernel, instruction);
  check_types(kernel, instruction);
  check_widths(kernel, instruction);
  if (has(opcode, reads) || has(opcode, writes) || opcode == Opcode::buffer_size) check_memory(kernel, instruction);
  require_well_formed(opcode != Opcode::argument || instruction.immediate < kernel.arguments.size(), instruction,
                      "there is no such argument");
  require_well_formed(!has_message(opcode) || instruction.immediate < kernel.messages.size(), instruction,
                      "there is no such message");
  require_well_formed(opcode != Opcode::constant_word || instruction.immediate < kernel.constants.size(), instruction,
                      "there is no such table");
  follow_regions(kernel, instruction);
  visible_.push_back(info(opcode).result != ' ');
}

void Verifier::finish(const Kernel& kernel) {
  while (visible_.size() < kernel.instructions.size()) check_next(kernel);
  if (!open_.empty()) require_well_formed(false, kernel.instructions[open_.back()], "it has no end");
  for (const Instruction& instruction : kernel.instructions)
    require_well_formed(!has(instruction.opcode, functions_only), instruction, "only a lambda may have it");
  if (kernel.group_size == 0 || kernel.subgroup_size == 0 ||
      (uses(kernel, subgroup_wide) && kernel.group_size % kernel.subgroup_size != 0)) {
    throw Error(ErrorKind::kernel,
                fmt::format("kernel '{}' has groups of {} lanes and subgroups of {}", kernel.name, kernel.group_size,
                            kernel.subgroup_size),
                "make the group size a positive multiple of the target's subgroup size.");
  }
}

void Verifier::rewind(u32 count) {
  visible_.resize(count);
  std::erase_if(open_, [&](u32 start) { return start >= count; });
}

bool Verifier::inside_loop(const Kernel& kernel) const {
  return std::ranges::any_of(open_, [&](u32 start) { return kernel.instructions[start].opcode == Opcode::loop; });
}

}  // namespace upsweep::ir

void upsweep::verify(const Program& program) {
  for (const ir::Launch& launch : program.launches) ir::Verifier().finish(launch.kernel);
}

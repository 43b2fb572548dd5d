#include "emit/glsl.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "emit/glsl_library.hpp"
#include "emit/glsl_memory.hpp"
#include "emit/glsl_spellings.hpp"
#include "emit/glsl_values.hpp"
#include "ir/simplify.hpp"
#include "upsweep/base/operator.hpp"

namespace upsweep {
namespace {

using fmt::format;
using glsl::from_bits, glsl::literal, glsl::to_bits, glsl::type_name, glsl::wrapped;
using ir::Instruction, ir::Opcode;

std::string converted(Type to, Type from, const std::string& value) {
  if (is_half(from)) return format("from_{}({})", name_of(from), value);
  if (is_half(to)) return format("to_{}({})", name_of(to), value);
  // By its bits, so that a subnormal is true even where arithmetic flushes it.
  if (is_float(from) && to == Type::boolean) return format("{} << 1 != 0", to_bits(from, value));
  // NVIDIA's driver 580 converts a value that was extended by its sign as if it were still signed. It cannot see
  // through the top bit of the group count, which is zero.
  if ((from == Type::u32 || from == Type::u64) && is_float(to)) return wrapped(to, value + " | group_count >> 31");
  if (!is_float(from) || !is_integer(to)) return wrapped(to, value);
  return format("isnan({0}) ? {1}(0) : {0} <= {2}({3}) ? {3} : {0} >= {2}({4}) ? {4} : {1}({0})", value, type_name(to),
                name_of(from), literal(to, detail::identity_bits(Op::max, to)),
                literal(to, detail::identity_bits(Op::min, to)));
}

class GlslPrinter final : CFamilyPrinter {
 public:
  GlslPrinter(const ir::Kernel& kernel, const GlslFeatures& features)
      : CFamilyPrinter(kernel, glsl_spellings), features_(features), memory_(kernel, features) {
    for (std::size_t i = 0; i < kernel.buffers.size(); ++i) {
      first_argument_of_.push_back(scalars_start_);
      if (kernel.buffers[i]->storage == ir::Storage::shared) continue;
      take(scalars_start_, buffer_name(kernel, i));
      scalars_start_ += 2;
    }
  }

  GlslSource emit() {
    const std::string& statements = body();
    GlslSource source{.spills = sizeof(GlslGrid) + sizeof(u64) * arguments_.size() > features_.push_constant_bytes};
    std::string members, copies;
    for (const auto& [position, name] : arguments_) {
      source.arguments.push_back(position);
      members += format("  u64 {};\n", name);
      copies += format("  const u64 {0} = spilled.{0};\n", name);
    }
    source.text = format("{}// Division and square roots of f32 round correctly by way of f64.\n#define exact{}\n\n",
                         glsl_prelude, features_.f64 ? " f64" : "(x) (x)");
    source.text += format("layout(local_size_x = {}) in;\nconst u32 subgroup_size = {};\n", kernel_.group_size,
                          kernel_.subgroup_size);
    source.text += declare_constants("const");
    if (source.spills) {
      source.text += format("layout(buffer_reference, buffer_reference_align = 8) readonly buffer Spilled {{\n{}}};\n",
                            std::exchange(members, "  Spilled spilled;\n"));
    }
    source.text +=
        format("layout(push_constant) uniform Arguments {{\n  u32 first_group, group_count;\n{}}};\n", members);
    source.text +=
        format("{}{}\n// {}\nvoid main(){} {{\n{}{}}}\n", memory_.declarations(), glsl::functions_for(statements),
               identifier(kernel_.name), features_.subgroups_reconverge ? " [[subgroup_uniform_control_flow]]" : "",
               source.spills ? copies : "", statements);
    return source;
  }

 private:
  /// Push constants are few, so only the arguments that are used take room.
  const std::string& take(u64 position, const std::string& name) {
    return arguments_[static_cast<u32>(position)] = name;
  }

  std::string size_of_buffer(std::size_t buffer) {
    const ir::BufferInfo& info = *kernel_.buffers[buffer];
    if (info.storage == ir::Storage::shared) return literal(Type::u64, info.size.facts().most);
    return take(first_argument_of_[buffer] + 1, format("size{}", buffer));
  }

  std::string shuffled(const Instruction& instruction, const std::string& lane) const {
    const Type type = instruction.type;
    const std::string bits = to_bits(type, operand(instruction, 0));
    return from_bits(type, format("{}({}, {})", size_of(type) == 8 ? "shuffle_u64" : "subgroupShuffle", bits, lane));
  }

  std::string subgroup_total(const Instruction& instruction) const {
    const std::string_view name = ir::info(instruction.combine).name;
    return wrapped(instruction.type,
                   size_of(instruction.type) == 8
                       ? format("subgroup_{}_{}({})", name, name_of(instruction.type), operand(instruction, 0))
                       : format("subgroup{:c}{}({})", name[0] - 'a' + 'A', name.substr(1), operand(instruction, 0)));
  }

  std::optional<u64> constant_bits(u32 id) const {
    const Instruction& instruction = kernel_.instructions[id];
    if (instruction.opcode == Opcode::constant) return instruction.immediate;
    if (instruction.opcode != Opcode::cast) return {};
    const std::optional<u64> bits = constant_bits(kernel_.operands(instruction)[0]);
    return bits ? std::optional(cast_bits(instruction.type, operand_type(kernel_, instruction), *bits)) : bits;
  }

  std::string in_halves(Type type, const std::string& a, char op, const std::string& b) const {
    return format("{}(joined(unpack32(u64({})) {} unpack32(u64({}))))", type_name(type), a, op, b);
  }

  /// Drivers call a long routine for a 64-bit division, even by a constant. This multiplies instead (Granlund and
  /// Montgomery, 1994).
  std::optional<std::string> divided_by_constant(const Instruction& instruction) const {
    if (instruction.type != Type::u64 || (instruction.opcode != Opcode::div && instruction.opcode != Opcode::rem))
      return {};
    const u64 divisor = constant_bits(kernel_.operands(instruction)[1]).value_or(0);
    if (std::has_single_bit(divisor) && instruction.opcode == Opcode::rem && !features_.masks_64)
      return in_halves(Type::u64, operand(instruction, 0), '&', literal(Type::u64, divisor - 1));
    if (std::popcount(divisor) < 2) return {};
    const auto width = std::bit_width(divisor);
    const auto excess = (static_cast<__uint128_t>(1) << width) - divisor;
    std::string quotient = format("by_reciprocal({}, {:#x}ul, {})", operand(instruction, 0),
                                  static_cast<u64>((excess << 64) / divisor + 1), width - 1);
    if (instruction.opcode == Opcode::div) return quotient;
    return format("{} - {} * {}", operand(instruction, 0), quotient, operand(instruction, 1));
  }

  std::string by_table(const Instruction& instruction) const {
    const Type type = operand_type(kernel_, instruction);
    const u32 wide = std::max(size_of(type), 4U);
    return from_table(instruction, fmt::arg("T", type_name(type)), fmt::arg("U", name_of(integer_type(wide))),
                      fmt::arg("wide", 8 * wide), fmt::arg("bits", 8 * size_of(type)),
                      fmt::arg("B", to_bits(type, operand(instruction, 0))),
                      fmt::arg("F", format("_{}", type_name(type))));
  }

  std::string expression(const Instruction& instruction) {
    const Type type = instruction.type;
    const Opcode opcode = instruction.opcode;
    const std::string first = operand(instruction, 0), second = operand(instruction, 1);
    if (type == Type::boolean && ir::info(opcode).domain == ir::Domain::bits) {
      if (opcode == Opcode::bit_not) return "!" + first;
      return format("{} {} {}", first,
                    opcode == Opcode::bit_and  ? "&&"
                    : opcode == Opcode::bit_or ? "||"
                                               : "!=",
                    second);
    }
    const bool masks = opcode == Opcode::bit_and || opcode == Opcode::bit_or || opcode == Opcode::bit_xor;
    if (masks && size_of(type) == 8 && !features_.masks_64)
      return in_halves(type, first, opcode == Opcode::bit_and ? '&' : opcode == Opcode::bit_or ? '|' : '^', second);
    if (std::optional<std::string> quotient = divided_by_constant(instruction)) return *quotient;
    switch (opcode) {
      case Opcode::constant: return literal(type, instruction.immediate);
      case Opcode::argument:
        return take(scalars_start_ + instruction.immediate, format("argument{}", instruction.immediate));
      case Opcode::buffer_size: return size_of_buffer(instruction.buffer);
      case Opcode::lane_index:  // Vulkan does not say which invocations make a subgroup.
        if (kernel_.group_size % kernel_.subgroup_size != 0) return "gl_LocalInvocationID.x";
        return format("gl_SubgroupID % {} * subgroup_size + gl_SubgroupInvocationID % subgroup_size",
                      std::bit_ceil(kernel_.group_size / kernel_.subgroup_size));
      case Opcode::cast: return converted(type, operand_type(kernel_, instruction), first);
      case Opcode::reinterpret: return from_bits(type, to_bits(operand_type(kernel_, instruction), first));
      case Opcode::load: {
        const std::string parcel = memory_.load(instruction.buffer, first, bytes_moved(instruction));
        return instruction.words > 1 ? parcel : glsl::unpack(type, parcel, size_of(type), 0);
      }
      case Opcode::element:
        return glsl::unpack(type, first, bytes_moved(kernel_.instructions[kernel_.operands(instruction)[0]]),
                            static_cast<u32>(instruction.immediate));
      case Opcode::shuffle: return shuffled(instruction, second + " % subgroup_size");
      case Opcode::shuffle_up:
        return shuffled(instruction,
                        format("gl_SubgroupInvocationID - (gl_SubgroupInvocationID < {0} ? 0 : {0})", second));
      case Opcode::subgroup_reduce: return subgroup_total(instruction);
      case Opcode::constant_word: return format("constants[{}u + {}]", instruction.immediate, operand(instruction, 0));
      default:
        return is_integer(type) && has(opcode, ir::arithmetic) ? wrapped(type, by_table(instruction))
                                                               : by_table(instruction);
    }
  }

  void store(u32 id, const Instruction& instruction) {
    const u32 bytes = bytes_moved(instruction);
    std::vector<std::string> words;
    for (u32 i = 1; i < instruction.operand_count; ++i) words.push_back(operand(instruction, i));
    const std::string parcel = instruction.opcode == Opcode::store
                                   ? glsl::pack(instruction.type, words)
                                   : memory_.load(instruction.source_buffer, words[0], bytes);
    line(format(
        "{} v{} = {}{};", glsl::parcel_type(bytes), id, parcel,
        instruction.opcode == Opcode::copy_async && bytes < 4 ? format(" & {:#x}u", (1U << 8 * bytes) - 1) : ""));
    line(memory_.store(instruction.buffer, operand(instruction, 0), bytes, format("v{}", id)));
  }

  void statement(u32 id, const Instruction& instruction) override {
    const Type type = instruction.type;
    if (type == Type::f64 && !features_.f64) glsl::lacks(kernel_, "shaderFloat64", "f64");
    if (has(instruction.opcode, ir::atomic)) return line(memory_.atomic(instruction, format("v{}", id)));
    switch (instruction.opcode) {
      case Opcode::store:
      case Opcode::copy_async: return store(id, instruction);
      case Opcode::wait_copies:
      case Opcode::sleep: return;
      case Opcode::barrier:
      case Opcode::subgroup_barrier: return line(memory_.barrier(instruction.opcode == Opcode::barrier));
      case Opcode::print:
        throw Error(ErrorKind::kernel, "a lambda prints, which Vulkan cannot", "run it on check, cpu or cuda.");
      case Opcode::trap:
        return line(format("trap({}, {:#x}ul, u64({}));", take(GlslSource::fault_record, "fault"),
                           trap_code(kernel_, instruction), to_bits(type, operand(instruction, 0))));
      case Opcode::loop:
        if (instruction.immediate > 0) line(instruction.immediate == 1 ? "[[dont_unroll]]" : "[[unroll]]");
        break;
      default: break;
    }
    if (ir::info(instruction.opcode).result == ' ') return line(by_table(instruction));
    // `precise` forbids fusing and reordering.
    const bool rounds = has(instruction.opcode, ir::arithmetic) && (type == Type::f32 || type == Type::f64);
    line(format("{}{} v{} = {};", rounds ? "precise " : "",
                instruction.words > 1 ? glsl::parcel_type(bytes_moved(instruction)) : type_name(type), id,
                expression(instruction)));
  }

  const GlslFeatures& features_;
  glsl::Memory memory_;
  std::vector<u32> first_argument_of_;  ///< Each buffer has an entry.
  u32 scalars_start_ = 0;
  std::map<u32, std::string> arguments_;
};

}  // namespace

GlslSource emit_glsl(const ir::Kernel& kernel, const GlslFeatures& features) {
  return GlslPrinter(ir::simplified(kernel), features).emit();
}

}  // namespace upsweep

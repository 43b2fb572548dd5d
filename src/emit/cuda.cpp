#include "emit/cuda.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/printing.hpp"
#include "emit/cuda_spellings.hpp"
#include "ir/facts.hpp"
#include "ir/simplify.hpp"
#include "upsweep/base/operator.hpp"

namespace upsweep {
namespace {

using namespace ir;
using fmt::format;

/// Small shared buffers are arrays of their own, which the compiler can tell apart. CUDA allows 48 KiB of those.
constexpr u64 most_static_shared_bytes = 32 * u64{1024};

std::string_view unsigned_name(u32 bytes) { return name_of(integer_type(bytes)); }

/// The type that moves `bytes` in one access.
std::string_view vector_name(u32 bytes) { return bytes == 16 ? "uint4" : bytes == 8 ? "uint2" : unsigned_name(bytes); }

std::string literal(Type type, u64 bits) {
  if (type != Type::f32 && type != Type::f64) return format("{}({:#x}ull)", name_of(type), bits);
  return format("reinterpret<{}>({}({:#x}ull))", name_of(type), unsigned_name(size_of(type)), bits);
}

std::string bits_of(Type type, const std::string& value) {
  return format("reinterpret<{}>({})", unsigned_name(size_of(type)), value);
}

std::string convert(Type to, Type from, const std::string& value) {
  if (is_half(from)) return format("from_{}({})", name_of(from), value);
  if (is_half(to)) return format("to_{}({})", name_of(to), value);
  if (is_integer(from) && is_integer(to)) return value;  // Its declaration converts it.
  if (!is_float(from) || !is_integer(to)) return format("{}({})", name_of(to), value);
  return format("{0} != {0} ? {1}(0) : {0} <= {2}({3}) ? {3} : {0} >= {2}({4}) ? {4} : {1}({0})", value, name_of(to),
                name_of(from), literal(to, detail::identity_bits(Op::max, to)),
                literal(to, detail::identity_bits(Op::min, to)));
}

class CudaPrinter final : CFamilyPrinter {
 public:
  explicit CudaPrinter(const Kernel& kernel) : CFamilyPrinter(kernel, cuda_spellings) {}

  CudaSource emit() {
    const std::string entry = "upsweep_" + identifier(kernel_.name);
    const std::string occupancy = kernel_.groups_per_processor > 0 ? format(", {}", kernel_.groups_per_processor) : "";
    const std::string head = format("{}\n{}extern \"C\" __global__ void __launch_bounds__({}{}) {}(\n    {}) {{\n",
                                    cuda_prelude, declare_constants("static __device__ const"), kernel_.group_size,
                                    occupancy, entry, fmt::join(parameters(), ",\n    "));
    const u32 dynamic_bytes = declare_shared();
    line("AWAIT_EARLIER_KERNEL");
    return {.text = head + body() + "}\n", .entry = entry, .dynamic_shared_bytes = dynamic_bytes};
  }

 private:
  std::vector<std::string> parameters() const {
    std::vector<std::string> list{"FaultRecord* fault"};
    for (std::size_t i = 0; i < kernel_.buffers.size(); ++i) {
      if (kernel_.buffers[i]->storage == Storage::shared) continue;
      // `restrict` on a written buffer would let the compiler move accesses across barriers.
      const bool written = is_written(kernel_, i);
      list.push_back(format("{0}{1}* {2}{3}, u64 {3}_size", written ? "" : "const ", name_of(kernel_.buffers[i]->word),
                            written ? "" : "__restrict__ ", buffer_name(kernel_, i)));
    }
    for (std::size_t i = 0; i < kernel_.arguments.size(); ++i) list.push_back(format("u64 argument{}", i));
    return list;
  }

  u32 declare_shared() {
    u64 static_bytes = 0, dynamic_bytes = 0;
    for (std::size_t i = 0; i < kernel_.buffers.size(); ++i) {
      const BufferInfo& buffer = *kernel_.buffers[i];
      if (buffer.storage != Storage::shared) continue;
      const u64 bytes = shared_bytes(buffer);
      // The text is the key of the cache, so it must tell every size, even if no instruction reads it.
      line(format("const u64 {}_size = {};", buffer_name(kernel_, i), buffer.size.to_string()));
      if (bytes > 0 && static_bytes + bytes <= most_static_shared_bytes) {
        line(format("__shared__ __align__(16) {} {}[{}];", name_of(buffer.word), buffer_name(kernel_, i),
                    bytes / size_of(buffer.word)));
        static_bytes += bytes;
      } else {
        line("extern __shared__ __align__(16) u8 dynamic_shared[];");
        line(format("{0}* const {1} = ({0}*)(dynamic_shared + {2});", name_of(buffer.word), buffer_name(kernel_, i),
                    dynamic_bytes));
        dynamic_bytes += bytes;
      }
    }
    return static_cast<u32>(dynamic_bytes);
  }

  std::string_view moved_type(const Instruction& instruction) const {
    return instruction.words == 1 ? name_of(instruction.type) : vector_name(bytes_moved(instruction));
  }

  std::string address(const Instruction& instruction) const {
    return format("({}*)({} + {})", moved_type(instruction), buffer_name(kernel_, instruction.buffer),
                  operand(instruction, 0));
  }

  bool is_shared(const Instruction& instruction) const {
    return kernel_.buffers[instruction.buffer]->storage == Storage::shared;
  }

  bool streams(const Instruction& instruction) const {
    return instruction.cache == Cache::streaming && !is_shared(instruction);
  }

  /// Wide accesses move 32-bit pieces: the compiler would split a vector of narrower words into several.
  std::string element(const Instruction& instruction) const {
    const u32 size = size_of(instruction.type);
    const auto offset = static_cast<u32>(instruction.immediate) * size;
    const bool several = bytes_moved(kernel_.instructions[kernel_.operands(instruction)[0]]) > 4;
    const auto piece = [&](u32 at) { return operand(instruction, 0) + (several ? format(".{}", "xyzw"[at / 4]) : ""); };
    const std::string bits = size == 8 ? format("{} | u64({}) << 32", piece(offset), piece(offset + 4))
                                       : format("{} >> {}", piece(offset), offset % 4 * 8);
    return format("reinterpret<{}>({}({}))", name_of(instruction.type), unsigned_name(size), bits);
  }

  std::string stored_value(const Instruction& instruction) const {
    if (instruction.words == 1) return operand(instruction, 1);
    const u32 size = size_of(instruction.type), bytes = bytes_moved(instruction);
    std::vector<std::string> pieces(divide_up(bytes, 4U));
    for (u32 offset = 0; offset < bytes; offset += std::min(size, 4U)) {
      pieces[offset / 4] +=
          format("{}u32({} >> {}) << {}", offset % 4 == 0 ? "" : " | ",
                 bits_of(instruction.type, operand(instruction, 1 + offset / size)), offset % size * 8, offset % 4 * 8);
    }
    return format("{}{}({})", bytes > 4 ? "make_" : "", vector_name(bytes), fmt::join(pieces, ", "));
  }

  /// Inline PTX, because the headers that have orders and scopes are slow to compile.
  void atomic_statement(u32 id, const Instruction& instruction) {
    const Type type = instruction.type;
    const Opcode opcode = instruction.opcode, combine = instruction.combine;
    const bool ordering = opcode == Opcode::atomic_update && (combine == Opcode::min || combine == Opcode::max);
    const bool adding = opcode == Opcode::atomic_update && combine == Opcode::add;
    const char kind = adding ? (is_float(type) ? 'f' : 'u') : ordering ? (is_signed(type) ? 's' : 'u') : 'b';
    const char constraint = is_float(type) ? (size_of(type) == 4 ? 'f' : 'd') : (size_of(type) == 4 ? 'r' : 'l');
    std::string name = "atom", action;
    if (opcode == Opcode::atomic_load) name = "ld";
    if (opcode == Opcode::atomic_store) name = "st";
    if (opcode == Opcode::atomic_update) action = format(".{}", info(combine).name);
    if (opcode == Opcode::atomic_exchange) action = ".exch";
    if (opcode == Opcode::atomic_cas) action = ".cas";

    const bool returns = info(opcode).result != ' ';
    std::string slots = returns ? "%0, [%1]" : "[%0]";
    std::string inputs = format(is_shared(instruction) ? fmt::runtime("\"r\"(u32(__cvta_generic_to_shared({})))")
                                                       : fmt::runtime("\"l\"(__cvta_generic_to_global({}))"),
                                address(instruction));
    for (u32 i = 1; i < instruction.operand_count; ++i) {
      slots += format(", %{}", returns ? i + 1 : i);
      inputs += format(", \"{}\"({})", constraint, operand(instruction, i));
    }
    constexpr std::array orders{"relaxed", "acquire", "release", "acq_rel"};
    if (returns) line(format("{} v{};", name_of(type), id));
    line(format(R"(asm volatile("{}.{}.{}.{}{}.{}{} {};" : {} : {} : "memory");)", name,
                orders[static_cast<std::size_t>(instruction.order)], instruction.scope == Scope::group ? "cta" : "gpu",
                is_shared(instruction) ? "shared" : "global", action, kind, 8 * size_of(type), slots,
                returns ? format("\"={}\"(v{})", constraint, id) : "", inputs));
  }

  std::string by_table(const Instruction& instruction) const {
    const Type type = operand_type(kernel_, instruction);
    const u32 size = size_of(type), wide = std::max(size, 4U);
    return from_table(instruction, fmt::arg("T", name_of(type)), fmt::arg("S", unsigned_name(size)),
                      fmt::arg("U", unsigned_name(wide)), fmt::arg("bits", 8 * size), fmt::arg("wide", 8 * wide),
                      fmt::arg("F", ""));
  }

  std::string print(const Instruction& instruction) const {
    const Types types = printed_types(kernel_, instruction);
    std::string call = "printf(\"";
    for (const u8 byte : printf_format(message_of(kernel_, instruction), types)) call += format("\\{:03o}", byte);
    call += "\"";
    for (std::size_t i = 0; i < types.size(); ++i)
      call += format(", {}({})", name_of(printf_type(types[i])), operand(instruction, i));
    return call + ");";
  }

  /// An expression for an instruction with a result, otherwise a statement.
  std::string spell(const Instruction& instruction) const {
    const Type type = instruction.type;
    const std::string first = operand(instruction, 0);
    switch (instruction.opcode) {
      case Opcode::constant: return literal(type, instruction.immediate);
      case Opcode::argument: return format("argument{}", instruction.immediate);
      case Opcode::buffer_size: return buffer_name(kernel_, instruction.buffer) + "_size";
      case Opcode::cast: return convert(type, operand_type(kernel_, instruction), first);
      case Opcode::reinterpret: return format("reinterpret<{}>({})", name_of(type), first);
      case Opcode::load:
        return streams(instruction) ? format("__ldcs({})", address(instruction)) : "*" + address(instruction);
      case Opcode::element: return element(instruction);
      case Opcode::store:
        return format(fmt::runtime(streams(instruction) ? "__stcs({}, {});" : "*{} = {};"), address(instruction),
                      stored_value(instruction));
      case Opcode::atomic_add_words: {
        std::string call = format("add_words({} + {}", buffer_name(kernel_, instruction.buffer), first);
        for (u32 i = 1; i < instruction.operand_count; ++i) call += ", " + operand(instruction, i);
        return call + ");";
      }
      case Opcode::copy_async:
        return format("copy_async({}, (const {}*)({} + {}));", address(instruction), moved_type(instruction),
                      buffer_name(kernel_, instruction.source_buffer), operand(instruction, 1));
      case Opcode::subgroup_reduce: {
        const bool ordering = instruction.combine == Opcode::min || instruction.combine == Opcode::max;
        const Type wide = integer_type(std::max(size_of(type), 4U), ordering && is_signed(type));
        return format("subgroup_{}({}({}))", info(instruction.combine).name, name_of(wide), first);
      }
      case Opcode::constant_word: return format("constants[{}u + {}]", instruction.immediate, first);
      case Opcode::print: return print(instruction);
      case Opcode::sleep: return format("__nanosleep({});", instruction.immediate);
      case Opcode::trap:
        return format("trap(fault, {:#x}ull, {});", trap_code(kernel_, instruction), bits_of(type, first));
      default: return by_table(instruction);
    }
  }

  /// Whether the result is a bool or a choice of two constants, as any type. Such a one must not go through low_half():
  /// ptxas 13.0 may then store a 1 in place of the bits of its float, which NVVM would have worked out by itself.
  bool is_flag(const Instruction& result) const {
    const Instruction* origin = &result;
    const auto source = [&](u32 i) { return &kernel_.instructions[kernel_.operands(*origin)[i]]; };
    while (origin->opcode == Opcode::cast && origin->type != Type::boolean) origin = source(0);
    return origin->type == Type::boolean ||
           (origin->opcode == Opcode::select && source(1)->opcode == Opcode::constant &&
            source(2)->opcode == Opcode::constant);
  }

  void statement(u32 id, const Instruction& instruction) override {
    const Opcode opcode = instruction.opcode;
    if (has(opcode, atomic) && opcode != Opcode::atomic_add_words) return atomic_statement(id, instruction);
    if (opcode == Opcode::loop && instruction.immediate != 0) line(format("#pragma unroll {}", instruction.immediate));
    if (info(opcode).result == ' ') {
      line(spell(instruction));
    } else if (has(opcode, arithmetic) && is_integer(instruction.type) && size_of(instruction.type) == 2 &&
               !is_flag(instruction)) {
      line(format("const {} v{} = low_half({});", name_of(instruction.type), id, spell(instruction)));
    } else {
      line(format("{}{} v{} = {};", opcode == Opcode::variable ? "" : "const ", moved_type(instruction), id,
                  spell(instruction)));
    }
  }
};

}  // namespace

CudaSource emit_cuda(const ir::Kernel& kernel) { return CudaPrinter(ir::simplified(kernel)).emit(); }

}  // namespace upsweep

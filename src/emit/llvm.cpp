#include "emit/llvm.hpp"

#include <algorithm>

#include "emit/llvm_text.hpp"
#include "ir/facts.hpp"

namespace upsweep {
namespace {

using namespace ir;
using fmt::format;

constexpr std::string_view trap_function = R"(
define internal void @trap(ptr %fault, i64 %code, i64 %value) cold noinline {
  %outcome = cmpxchg ptr %fault, i64 0, i64 %code monotonic monotonic
  %first = extractvalue { i64, i1 } %outcome, 1
  br i1 %first, label %record, label %done
record:
  %slot = getelementptr i64, ptr %fault, i64 1
  store i64 %value, ptr %slot
  br label %done
done:
  ret void
}
)";

std::string literal(Type type, u64 bits) {
  if (type != Type::f32 && type != Type::f64) return std::to_string(bits);
  return format("bitcast (i{} {} to {})", 8 * size_of(type), bits, llvm_type(type));
}

class Emitter {
 public:
  explicit Emitter(const Kernel& kernel) : kernel_(kernel), partners_(match_regions(kernel)) {}

  /// `group` runs a group's lanes one after another. `entry` unpacks the arguments for it.
  std::string emit() {
    LlvmText entry;
    const std::string parameters = declare_parameters(entry);
    for (u32 id = 0; id < kernel_.instructions.size(); ++id) names_.push_back(translate(id));
    const bool streams = std::ranges::count(kernel_.instructions, Cache::streaming, &Instruction::cache) > 0;
    return format(R"(; {name}
define internal void @group({parameters}i32 %group, i32 %groups, ptr %fault) {{
start:
{allocas}  br label %lane
lane:
  %lane_index = phi i32 [0, %start], [%next_lane, %lane_end]
{body}  br label %lane_end
lane_end:
  %next_lane = add nuw i32 %lane_index, 1
  %more = icmp ult i32 %next_lane, {group_size}
  br i1 %more, label %lane, label %done
done:
{fence}  ret void
}}

define void @{entry_name}(ptr %arguments, i32 %group, i32 %groups, ptr %fault) {{
{entry}  ret void
}}
{trap}
{declarations}!0 = !{{i32 1}}
{loops})",
                  fmt::arg("name", kernel_.name.substr(0, kernel_.name.find('\n'))), fmt::arg("parameters", parameters),
                  fmt::arg("allocas", allocas_.body), fmt::arg("body", text_.body),
                  fmt::arg("group_size", kernel_.group_size), fmt::arg("fence", streams ? "  fence seq_cst\n" : ""),
                  fmt::arg("entry_name", llvm_entry_name), fmt::arg("entry", entry.body),
                  fmt::arg("trap", uses(kernel_, Opcode::trap) ? trap_function : ""),
                  fmt::arg("declarations", fmt::join(text_.declarations, "")), fmt::arg("loops", loop_hints_));
  }

 private:
  std::string declare_parameters(LlvmText& entry) {
    std::string parameters, passed;
    u32 position = 0;
    const auto declare = [&](std::string_view type, const std::string& rest) {
      parameters += format("{} {}, ", type, rest);
      const std::string address = entry.value("getelementptr i64, ptr %arguments, i64 {}", position++);
      passed += format("{} {}, ", type, entry.value("load {}, ptr {}", type, address));
    };
    for (std::size_t i = 0; i < kernel_.buffers.size(); ++i) {
      const BufferInfo& buffer = *kernel_.buffers[i];
      if (buffer.storage == Storage::shared) {
        allocas_.line("%b{} = alloca [{} x i8], align 64", i, shared_bytes(buffer));
        allocas_.line("%b{}.size = add i64 0, {}", i, buffer.size.to_string());
      } else {
        // `noalias` on a written buffer would let the compiler move accesses across atomics.
        declare("ptr", format("{}%b{}", is_written(kernel_, i) ? "" : "noalias ", i));
        declare("i64", format("%b{}.size", i));
      }
    }
    for (std::size_t i = 0; i < kernel_.arguments.size(); ++i) declare("i64", format("%argument{}", i));
    entry.line("call void @group({}i32 %group, i32 %groups, ptr %fault)", passed);
    return parameters;
  }

  const std::string& operand(const Instruction& instruction, std::size_t i) const {
    return names_[kernel_.operands(instruction)[i]];
  }

  const Instruction& source_of(const Instruction& instruction, std::size_t i) const {
    return kernel_.instructions[kernel_.operands(instruction)[i]];
  }

  std::string cast_operand(const Instruction& instruction, std::size_t i, Type to) {
    return llvm_arithmetic(text_, Opcode::cast, to, source_of(instruction, i).type, {operand(instruction, i)});
  }

  std::string address(const Instruction& instruction, u16 buffer, std::size_t i = 0) {
    return text_.value("getelementptr inbounds {}, ptr %b{}, i64 {}", llvm_type(instruction.type), buffer,
                       cast_operand(instruction, i, Type::u64));
  }

  static std::string moved_type(const Instruction& instruction) {
    const std::string word = llvm_type(instruction.type);
    return instruction.words == 1 ? word : format("<{} x {}>", instruction.words, word);
  }

  static std::string alignment(const Instruction& instruction) {
    return format("align {}", instruction.words * size_of(instruction.type));
  }

  /// A wide load is a scalar load of each word: the vectorisers do best when they choose the widths themselves.
  std::string load(u32 id, const Instruction& instruction) {
    const std::string first = address(instruction, instruction.buffer), word = llvm_type(instruction.type);
    for (u32 k = 0; k < instruction.words; ++k) {
      text_.line("%w{}.{} = load {}, ptr {}", id, k, word,
                 text_.value("getelementptr inbounds {}, ptr {}, i64 {}", word, first, k));
    }
    return format("%w{}.0", id);
  }

  void store(const Instruction& instruction) {
    const std::string type = moved_type(instruction);
    std::string value = instruction.words == 1 ? operand(instruction, 1) : "poison";
    for (u32 k = 0; instruction.words > 1 && k < instruction.words; ++k) {
      value = text_.value("insertelement {} {}, {} {}, i32 {}", type, value, llvm_type(instruction.type),
                          operand(instruction, k + 1), k);
    }
    const bool streams =
        instruction.cache == Cache::streaming && instruction.words * size_of(instruction.type) == vector_bytes;
    const std::string at = address(instruction, instruction.buffer);
    // Stores reach the cache in order, so their misses come one after another. Those of prefetches overlap.
    if (instruction.cache == Cache::scattered) {
      text_.declarations.insert("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)\n");
      text_.line("call void @llvm.prefetch.p0(ptr {}, i32 1, i32 3, i32 1)", at);
    }
    text_.line("store {} {}, ptr {}, {}{}", type, value, at, alignment(instruction),
               streams ? ", !nontemporal !0" : "");
  }

  std::string atomic_access(const Instruction& instruction) {
    constexpr std::array orders{"monotonic", "acquire", "release", "acq_rel"};
    const std::string order = orders[static_cast<std::size_t>(instruction.order)], type = llvm_type(instruction.type);
    const std::string at = address(instruction, instruction.buffer);
    if (instruction.opcode == Opcode::atomic_load) {
      return text_.value("load atomic {}, ptr {} {}, {}", type, at, order, alignment(instruction));
    }
    const std::string& value = operand(instruction, 1);
    if (instruction.opcode == Opcode::atomic_store) {
      text_.line("store atomic {} {}, ptr {} {}, {}", type, value, at, order, alignment(instruction));
      return {};
    }
    if (instruction.opcode == Opcode::atomic_cas) {
      const std::string bits = format("i{}", 8 * size_of(instruction.type));
      const std::string expected = text_.value("bitcast {} {} to {}", type, value, bits);
      const std::string desired = text_.value("bitcast {} {} to {}", type, operand(instruction, 2), bits);
      const bool acquires = instruction.order == Order::acquire || instruction.order == Order::acquire_release;
      const std::string outcome = text_.value("cmpxchg ptr {0}, {1} {2}, {1} {3} {4} {5}", at, bits, expected, desired,
                                              order, acquires ? "acquire" : "monotonic");
      return text_.value("bitcast {} {} to {}", bits, text_.value("extractvalue {{ {}, i1 }} {}, 0", bits, outcome),
                         type);
    }
    const bool ordering = instruction.combine == Opcode::min || instruction.combine == Opcode::max;
    const std::string_view prefix = is_float(instruction.type)                 ? "f"
                                    : ordering && !is_signed(instruction.type) ? "u"
                                                                               : "";
    const std::string action =
        instruction.opcode == Opcode::atomic_exchange ? "xchg" : format("{}{}", prefix, info(instruction.combine).name);
    return text_.value("atomicrmw {} ptr {}, {} {} {}", action, at, type, value, order);
  }

  /// The block that starts after instruction N is called afterN.
  void control(u32 id, const Instruction& instruction) {
    const u32 partner = partners_[id];
    if (instruction.opcode == Opcode::if_ || instruction.opcode == Opcode::break_unless) {
      text_.line("br i1 {}, label %after{}, label %after{}", operand(instruction, 0), id, partner);
    } else if (instruction.opcode == Opcode::else_) {
      text_.line("br label %after{}", partner);
    } else if (instruction.opcode == Opcode::end && kernel_.instructions[partner].opcode == Opcode::loop) {
      const u64 unroll = kernel_.instructions[partner].immediate;
      text_.line("br label %after{}{}", partner, unroll == 0 ? "" : format(", !llvm.loop !{}", id));
      if (unroll != 0)
        loop_hints_ += format("!{0} = distinct !{{!{0}, !{{!\"llvm.loop.unroll.count\", i32 {1}}}}}\n", id, unroll);
    } else {
      text_.line("br label %after{}", id);
    }
    text_.body += format("after{}:\n", id);
  }

  /// Returns the name of the result, if there is one.
  std::string translate(u32 id) {
    const Instruction& instruction = kernel_.instructions[id];
    const Type type = instruction.type;
    if (has(instruction.opcode, atomic)) return atomic_access(instruction);
    if (has(instruction.opcode, arithmetic)) {
      std::vector<std::string> operands;
      for (const u32 each : kernel_.operands(instruction)) operands.push_back(names_[each]);
      return llvm_arithmetic(text_, instruction.opcode, type, operand_type(kernel_, instruction), operands);
    }
    switch (instruction.opcode) {
      case Opcode::constant: return literal(type, instruction.immediate);
      case Opcode::argument: return format("%argument{}", instruction.immediate);
      case Opcode::buffer_size: return format("%b{}.size", instruction.buffer);
      case Opcode::group_index: return "%group";
      case Opcode::group_count: return "%groups";
      case Opcode::lane_index: return kernel_.group_size == 1 ? "0" : "%lane_index";
      case Opcode::variable:
        allocas_.line("%v{} = alloca {}", id, llvm_type(type));
        text_.line("store {} {}, ptr %v{}", llvm_type(type), operand(instruction, 0), id);
        return format("%v{}", id);
      case Opcode::get: return text_.value("load {}, ptr {}", llvm_type(type), operand(instruction, 0));
      case Opcode::set:
        text_.line("store {} {}, ptr {}", llvm_type(type), operand(instruction, 1), operand(instruction, 0));
        break;
      case Opcode::load: return load(id, instruction);
      case Opcode::element: return format("%w{}.{}", kernel_.operands(instruction)[0], instruction.immediate);
      case Opcode::store: store(instruction); break;
      case Opcode::copy_async: {
        const std::string words =
            text_.value("load {}, ptr {}", moved_type(instruction), address(instruction, instruction.source_buffer, 1));
        text_.line("store {} {}, ptr {}", moved_type(instruction), words, address(instruction, instruction.buffer));
        break;
      }
      // A subgroup is one lane, and so is a group that has barriers.
      case Opcode::wait_copies:
      case Opcode::barrier:
      case Opcode::subgroup_barrier: break;
      case Opcode::shuffle:
      case Opcode::shuffle_up:
      case Opcode::subgroup_reduce: return operand(instruction, 0);
      case Opcode::ballot: return cast_operand(instruction, 0, Type::u64);
      case Opcode::match: return "1";
      case Opcode::sleep: text_.call("i32", "sched_yield", {}); break;
      case Opcode::trap: {
        const Type bits = type == Type::boolean ? type : integer_type(size_of(type));
        const std::string raw = llvm_arithmetic(text_, Opcode::reinterpret, bits, type, {operand(instruction, 0)});
        text_.line("call void @trap(ptr %fault, i64 {}, i64 {})", trap_code(kernel_, instruction),
                   llvm_arithmetic(text_, Opcode::cast, Type::u64, bits, {raw}));
        break;
      }
      default: control(id, instruction);
    }
    return {};
  }

  const Kernel& kernel_;
  std::vector<u32> partners_;
  std::vector<std::string> names_;
  LlvmText allocas_;
  LlvmText text_;
  std::string loop_hints_;
};

}  // namespace

std::string emit_llvm(const ir::Kernel& kernel) { return Emitter(kernel).emit(); }

}  // namespace upsweep

#include "emit/llvm.hpp"

#include <algorithm>
#include <utility>

#include "base/printing.hpp"
#include "emit/llvm_text.hpp"
#include "ir/facts.hpp"

namespace upsweep::llvm_ir {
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

class Emitter {
 public:
  Emitter(const Kernel& kernel, InstructionSet instructions)
      : kernel_(kernel), partners_(match_regions(kernel.instructions)), text_{instructions} {}

  /// `group` runs a group's lanes one after another. `entry` unpacks the arguments for it.
  std::string emit() {
    Text entry{};
    const std::string parameters = declare_parameters(entry);
    if (!kernel_.constants.empty()) {
      text_.declarations.insert(format("@constants = private constant [{} x i32] [i32 {}]\n", kernel_.constants.size(),
                                       fmt::join(kernel_.constants, ", i32 ")));
    }
    for (u32 id = 0; id < kernel_.instructions.size(); ++id) results_.push_back(translate(id));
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
                  fmt::arg("allocas", text_.allocations), fmt::arg("body", text_.body),
                  fmt::arg("group_size", kernel_.group_size), fmt::arg("fence", streams ? "  fence seq_cst\n" : ""),
                  fmt::arg("entry_name", llvm_entry_name), fmt::arg("entry", entry.body),
                  fmt::arg("trap", uses(kernel_, Opcode::trap) ? trap_function : ""),
                  fmt::arg("declarations", fmt::join(text_.declarations, "")), fmt::arg("loops", loop_hints_));
  }

 private:
  std::string declare_parameters(Text& entry) {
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
        text_.allocations += format("  %b{0} = alloca [{1} x i8], align 64\n  %b{0}.size = add i64 0, {2}\n", i,
                                    shared_bytes(buffer), buffer.size.to_string());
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

  const Term& operand(const Instruction& instruction, std::size_t i) const {
    return results_[kernel_.operands(instruction)[i]][0];
  }

  /// The operands from `first` on, each as wide as the instruction.
  std::vector<Term> operands(const Instruction& instruction, std::size_t first = 0) const {
    std::vector<Term> terms;
    for (std::size_t i = first; i < instruction.operand_count; ++i)
      terms.push_back(broadcast(operand(instruction, i), instruction.width));
    return terms;
  }

  Term named(const Instruction& instruction, std::string name) {
    return {&text_, instruction.type, instruction.width, std::move(name)};
  }

  Access access_of(const Instruction& instruction) const {
    return {format("%b{}", instruction.buffer),
            instruction.type,
            instruction.words,
            instruction.width,
            operand(instruction, 0).as(Type::u64),
            static_cast<i64>(instruction.immediate)};
  }

  std::string address(const Instruction& instruction, u16 buffer, std::size_t i = 0) const {
    return address_of(format("%b{}", buffer), instruction.type, operand(instruction, i).as(Type::u64));
  }

  static std::string alignment(const Instruction& instruction) { return format("align {}", bytes_moved(instruction)); }

  /// A wide load is a scalar load of each word: LLVM's vectorisers do best when they choose the widths themselves.
  std::vector<Term> load(const Instruction& instruction) {
    Access access = access_of(instruction);
    if (instruction.opcode == Opcode::constant_word) {
      access.buffer = "@constants";
      access.index = access.index + std::exchange(access.stride, 0);
    }
    if (instruction.cache == Cache::scattered && access.index.width == 1) {
      const std::string at = address_of(access.buffer, access.type, access.index);
      for (u32 offset = 0; offset < instruction.width * instruction.words * size_of(access.type); offset += 64) {
        const std::string line = text_.value("getelementptr i8, ptr {}, i64 {}", at, offset);
        text_.call("void", "llvm.prefetch.p0", {"ptr " + line, "i32 0", "i32 3", "i32 1"});
      }
    }
    if (instruction.width > 1) return load_vectors(access);
    std::vector<Term> words;
    for (u32 k = 0; k < instruction.words; ++k) {
      words.push_back(text_.term(access.type, 1, "load {}, ptr {}", type_name(access.type),
                                 address_of(access.buffer, access.type, access.index + k)));
    }
    return words;
  }

  /// Loading or storing the fields of records takes shuffles, which must stay apart from the kernel's own. This gives
  /// the term of operand `i`, behind a fence if it comes from `origin`.
  Term apart_from(Opcode origin, const Instruction& instruction, u32 i, const Term& term) const {
    return kernel_.instructions[kernel_.operands(instruction)[i]].opcode == origin ? fenced(term) : term;
  }

  void store(const Instruction& instruction) {
    std::vector<Term> words = operands(instruction, 1);
    if (words.size() > 1) {
      for (u32 k = 0; k < words.size(); ++k) words[k] = apart_from(Opcode::permute, instruction, k + 1, words[k]);
    }
    const bool streams = instruction.cache == Cache::streaming;
    if (instruction.width > 1) return store_vectors(access_of(instruction), words, streams);
    Term value = broadcast(words[0], instruction.words);
    for (u32 k = 1; k < instruction.words; ++k) value = insert(value, words[k], text_.constant(Type::u64, k));
    const std::string at = address(instruction, instruction.buffer);
    // Stores reach the cache in order, so their misses come one after another. Those of prefetches overlap. One is for
    // the store's own line, and one for the next, which a cursor that scatters will come to.
    if (instruction.cache == Cache::scattered) {
      for (const std::string& line : {at, text_.value("getelementptr i8, ptr {}, i64 48", at)})
        text_.call("void", "llvm.prefetch.p0", {"ptr " + line, "i32 1", "i32 3", "i32 1"});
    }
    text_.line("store {}, ptr {}, {}{}", value.typed(), at, alignment(instruction),
               streams && bytes_moved(instruction) == vector_bytes ? ", !nontemporal !0" : "");
  }

  Term atomic_access(const Instruction& instruction) {
    constexpr std::array orders{"monotonic", "acquire", "release", "acq_rel"};
    const std::string order = orders[static_cast<std::size_t>(instruction.order)];
    const std::string at = address(instruction, instruction.buffer);
    const Type type = instruction.type;
    if (instruction.opcode == Opcode::atomic_load)
      return text_.term(type, 1, "load atomic {}, ptr {} {}, {}", type_name(type), at, order, alignment(instruction));
    const Term& value = operand(instruction, 1);
    if (instruction.opcode == Opcode::atomic_store) {
      text_.line("store atomic {}, ptr {} {}, {}", value.typed(), at, order, alignment(instruction));
      return {};
    }
    if (instruction.opcode == Opcode::atomic_cas) {
      const Term expected = value.bits(), desired = operand(instruction, 2).bits();
      const std::string outcome = text_.value("cmpxchg ptr {}, {}, {} {} {}", at, expected.typed(), desired.typed(),
                                              order, ir::acquires(instruction.order) ? "acquire" : "monotonic");
      return text_.term(expected.type, 1, "extractvalue {{ {}, i1 }} {}, 0", type_name(expected.type), outcome)
          .bits_as(type);
    }
    const bool ordering = instruction.combine == Opcode::min || instruction.combine == Opcode::max;
    const std::string_view prefix = is_float(type) ? "f" : ordering && !is_signed(type) ? "u" : "";
    const std::string action =
        instruction.opcode == Opcode::atomic_exchange ? "xchg" : format("{}{}", prefix, info(instruction.combine).name);
    return text_.term(type, 1, "atomicrmw {} ptr {}, {} {}", action, at, value.typed(), order);
  }

  void print(u32 id, const Instruction& instruction) {
    const std::string text = printf_format(message_of(kernel_, instruction), printed_types(kernel_, instruction));
    std::string bytes, values;
    for (const u8 byte : text) bytes += format("\\{:02X}", byte);
    for (const Term& value : operands(instruction)) values += ", " + value.as(printf_type(value.type)).typed();
    text_.declarations.insert(
        format("@format{} = private constant [{} x i8] c\"{}\\00\"\n", id, text.size() + 1, bytes));
    text_.declarations.insert("declare i32 @printf(ptr, ...)\n");
    text_.value("call i32 (ptr, ...) @printf(ptr @format{}{})", id, values);
    text_.call("i32", "fflush", {"ptr null"});
  }

  /// Whether a loop looks at the byte that stops a launch. One that may wait or never end has to. Of the others just
  /// the outermost of a nest do, which costs nothing and leaves the inner ones to the vectoriser.
  bool heeds_stop(u32 loop) const {
    if (kernel_.instructions[loop].is_open_ended) return true;
    const auto body = std::span(kernel_.instructions).subspan(loop + 1, partners_[loop] - loop - 1);
    const auto holds = [&](Opcode opcode) { return std::ranges::count(body, opcode, &Instruction::opcode) > 0; };
    return holds(Opcode::sleep) || holds(Opcode::atomic_load) || (open_loops_ == 0 && holds(Opcode::loop));
  }

  /// The block that starts after instruction N is called afterN.
  void control(u32 id, const Instruction& instruction) {
    const u32 partner = partners_[id];
    if (instruction.opcode == Opcode::if_ || instruction.opcode == Opcode::break_unless) {
      text_.line("br {}, label %after{}, label %after{}", operand(instruction, 0).typed(), id, partner);
    } else if (instruction.opcode == Opcode::else_) {
      text_.line("br label %after{}", partner);
    } else if (instruction.opcode == Opcode::end && kernel_.instructions[partner].opcode == Opcode::loop) {
      --open_loops_;
      const u64 unroll = kernel_.instructions[partner].immediate;
      text_.line("br label %after{}{}", partner, unroll == 0 ? "" : format(", !llvm.loop !{}", id));
      // A loop that says how to unroll it is not to be made wider either.
      if (unroll != 0) {
        loop_hints_ += format(
            R"(!{0} = distinct !{{!{0}, !{{!"llvm.loop.unroll.count", i32 {1}}}, !{{!"llvm.loop.isvectorized", i32 1}}}})"
            "\n",
            id, unroll);
      }
    } else {
      text_.line("br label %after{}", id);
    }
    text_.body += format("after{}:\n", id);
    if (instruction.opcode != Opcode::loop) return;
    if (heeds_stop(id)) {
      const std::string byte =
          text_.value("load atomic i8, ptr {} monotonic, align 1", text_.value("getelementptr i64, ptr %fault, i64 2"));
      text_.line("br i1 {}, label %go_on{}, label %done", text_.value("icmp eq i8 {}, 0", byte), id);
      text_.body += format("go_on{}:\n", id);
    }
    ++open_loops_;
  }

  /// For the opcodes that have the trait `vectors_only`.
  Term cross_components(const Instruction& instruction) {
    if (instruction.opcode == Opcode::ramp)
      return text_.constants(instruction.type, instruction.width, std::identity());
    const Term &a = operand(instruction, 0), &last = operand(instruction, instruction.operand_count - 1);
    switch (instruction.opcode) {
      case Opcode::permute: {
        const auto side = [&](u32 i) { return apart_from(Opcode::element, instruction, i, operand(instruction, i)); };
        return shuffle(side(0), side(1), instruction.width, [&](u32 k) { return pattern_of(kernel_, instruction)[k]; });
      }
      case Opcode::extract: return extract(a, last & (a.width - 1));
      case Opcode::insert: return insert(a, operand(instruction, 1), last & (a.width - 1));
      case Opcode::look_up: return look_up(a, last);
      case Opcode::mask: return mask_of(a);
      default: store_compressed(format("%b{}", instruction.buffer), a, operand(instruction, 1), last);
    }
    return {};
  }

  /// Returns the result, if there is one. That of a wide load is a term for each word, and that of a variable its
  /// address.
  std::vector<Term> translate(u32 id) {
    const Instruction& instruction = kernel_.instructions[id];
    const Type type = instruction.type;
    const std::string own = type_name(type, instruction.width);
    if (has(instruction.opcode, atomic)) return {atomic_access(instruction)};
    if (has(instruction.opcode, ir::arithmetic))
      return {llvm_ir::arithmetic(instruction.opcode, type, operands(instruction))};
    if (has(instruction.opcode, vectors_only)) return {cross_components(instruction)};
    switch (instruction.opcode) {
      case Opcode::constant: return {text_.constant(type, instruction.immediate)};
      case Opcode::argument: return {named(instruction, format("%argument{}", instruction.immediate))};
      case Opcode::buffer_size: return {named(instruction, format("%b{}.size", instruction.buffer))};
      case Opcode::group_index: return {named(instruction, "%group")};
      case Opcode::group_count: return {named(instruction, "%groups")};
      case Opcode::lane_index: return {named(instruction, kernel_.group_size == 1 ? "0" : "%lane_index")};
      case Opcode::variable: {
        const std::string place = text_.allocate(own);
        text_.line("store {}, ptr {}", operands(instruction)[0].typed(), place);
        return {named(instruction, place)};
      }
      case Opcode::get: return {named(instruction, text_.value("load {}, ptr {}", own, operand(instruction, 0).name))};
      case Opcode::set:
        text_.line("store {}, ptr {}", operands(instruction, 1)[0].typed(), operand(instruction, 0).name);
        break;
      case Opcode::constant_word:
      case Opcode::load: return load(instruction);
      case Opcode::element: return {results_[kernel_.operands(instruction)[0]][instruction.immediate]};
      case Opcode::store: store(instruction); break;
      case Opcode::copy_async: {
        const Term words = text_.term(type, instruction.words, "load {}, ptr {}", type_name(type, instruction.words),
                                      address(instruction, instruction.source_buffer, 1));
        text_.line("store {}, ptr {}", words.typed(), address(instruction, instruction.buffer));
        break;
      }
      // A subgroup is one lane, and so is a group that has barriers.
      case Opcode::wait_copies:
      case Opcode::barrier:
      case Opcode::subgroup_barrier: break;
      case Opcode::shuffle:
      case Opcode::shuffle_up:
      case Opcode::subgroup_reduce: return {operand(instruction, 0)};
      case Opcode::ballot: return {operand(instruction, 0).as(Type::u64)};
      case Opcode::match: return {text_.constant(type, 1)};
      case Opcode::sleep: text_.call("i32", "sched_yield", {}); break;
      case Opcode::print: print(id, instruction); break;
      case Opcode::trap: {
        const Term& value = operand(instruction, 0);
        text_.line("call void @trap(ptr %fault, i64 {}, {})", trap_code(kernel_, instruction),
                   (type == Type::boolean ? value : value.bits()).as(Type::u64).typed());
        break;
      }
      default: control(id, instruction);
    }
    return {};
  }

  const Kernel& kernel_;
  std::vector<u32> partners_;
  std::vector<std::vector<Term>> results_;
  Text text_;
  std::string loop_hints_;
  u32 open_loops_ = 0;
};

}  // namespace
}  // namespace upsweep::llvm_ir

std::string upsweep::emit_llvm(const ir::Kernel& kernel, InstructionSet instructions) {
  return llvm_ir::Emitter(kernel, instructions).emit();
}

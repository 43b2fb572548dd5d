#include "dsl/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/refuse.hpp"
#include "ir/function.hpp"
#include "ir/simplify.hpp"
#include "upsweep/dsl/flow.hpp"

namespace upsweep {
namespace detail {
namespace {

thread_local Trace* active = nullptr;

}  // namespace

Trace::Recording::Recording(Trace& trace, bool of_lambda) : outer_(std::exchange(active, &trace)) {
  static std::atomic<u32> serials = 0;
  trace.serial_ = serials.fetch_add(2, std::memory_order_relaxed) + 1;  // Odd, so never that of an empty Value.
  trace.verifier_.rewind(0);
  trace.kernel_.buffers.clear();
  trace.kernel_.arguments.clear();
  trace.kernel_.instructions.clear();
  trace.kernel_.operand_pool.clear();
  trace.kernel_.messages.clear();
  trace.kernel_.patterns.clear();
  trace.kernel_.constants.clear();
  trace.constant_starts_.clear();
  trace.of_lambda_ = of_lambda;
  trace.appended_ = 0;
}

Trace::Recording::~Recording() { active = outer_; }

Trace& Trace::current() {
  if (active == nullptr) {
    throw Error(ErrorKind::kernel, "a traced value was used while no kernel was being built",
                "move this code into the body given to kernel(), or into a lambda given to an operation.");
  }
  return *active;
}

bool is_tracing() { return active != nullptr; }

u32 Trace::id_of(Value value) const {
  if (value.trace_ != serial_) {
    throw Error(ErrorKind::kernel,
                value.trace_ == 0 ? "a Value was used before anything was assigned to it, or a Variable after a move"
                                  : "a value of one kernel was used in another",
                "compute it in this kernel, or pass it through a buffer.");
  }
  return value.id_;
}

Value Trace::append(ir::Instruction instruction, std::span<const Value> operands) {
  instruction.first_operand = static_cast<u32>(kernel_.operand_pool.size());
  instruction.operand_count = static_cast<u32>(operands.size());
  for (const Value operand : operands) {
    kernel_.operand_pool.push_back(id_of(operand));
    if (!has(instruction.opcode, ir::vectors_only)) instruction.width = std::max(instruction.width, operand.width_);
  }
  kernel_.instructions.push_back(instruction);
  try {
    verifier_.check_next(kernel_);
  } catch (...) {
    // The caller may handle the error, and trace on.
    kernel_.instructions.pop_back();
    kernel_.operand_pool.resize(instruction.first_operand);
    throw;
  }
  if (of_lambda_ && ++appended_ > ir::most_function_size) {
    refuse(fmt::format("a lambda has over {} instructions", ir::most_function_size),
           "write its repetitions with loop(), which does not unroll them.");
  }
  if (of_lambda_ && verifier_.open_regions() > ir::most_function_nesting) {
    refuse(fmt::format("a lambda nests loops and branches over {} deep", ir::most_function_nesting),
           "choose among many cases with a table, or with where().");
  }
  return value_of(size() - 1);
}

Value Trace::value_of(u32 id) const {
  Value value;
  value.id_ = id;
  value.trace_ = serial_;
  value.type_ = kernel_.instructions[id].type;
  value.width_ = kernel_.instructions[id].width;
  return value;
}

std::vector<Trace::Detached> Trace::detach(u32 first) {
  std::vector<Detached> detached;
  for (const ir::Instruction& instruction : std::span(kernel_.instructions).subspan(first)) {
    const std::span operands = kernel_.operands(instruction);
    detached.push_back({instruction, {operands.begin(), operands.end()}});
  }
  if (!detached.empty()) kernel_.operand_pool.resize(detached[0].instruction.first_operand);
  kernel_.instructions.resize(first);
  verifier_.rewind(first);
  return detached;
}

u16 Trace::position_of(const ir::BufferId& buffer) {
  const auto position = static_cast<u16>(std::ranges::find(kernel_.buffers, buffer) - kernel_.buffers.begin());
  if (position == kernel_.buffers.size()) kernel_.buffers.push_back(buffer);
  return position;
}

u64 Trace::add_message(std::string_view message) {
  const u64 start = kernel_.messages.size();
  kernel_.messages.append(message).push_back('\0');
  return start;
}

u64 Trace::add_constants(std::span<const u32> words) {
  std::vector<u32>& all = kernel_.constants;
  for (const u32 start : constant_starts_) {
    if (all.size() - start >= words.size() && std::equal(words.begin(), words.end(), all.begin() + start)) return start;
  }
  constant_starts_.push_back(static_cast<u32>(all.size()));
  all.insert(all.end(), words.begin(), words.end());
  return constant_starts_.back();
}

ir::Kernel Trace::finish() && {
  verifier_.finish(kernel_);
  return std::move(kernel_);
}

}  // namespace detail

ir::Opcode opcode_of(Op op) {
  using enum ir::Opcode;
  if (op == Op::logaddexp) {
    throw Error(ErrorKind::type, "no single instruction computes logaddexp", "write it as a loop of atomic_cas.");
  }
  return std::array{add, mul, min, max, bit_and, bit_or, bit_xor}[static_cast<std::size_t>(op)];
}

Types result_types(const Types& types, const std::function<Record(const Record&)>& function) {
  detail::Trace trace;
  const detail::Trace::Recording recording(trace);
  return function(zeros(types)).types();
}

std::vector<bool> fields_read(const Types& types, const std::function<Record(const Record&)>& function) {
  detail::Trace trace;
  const detail::Trace::Recording recording(trace);
  Record fields;
  for (const Value zero : zeros(types)) fields.push_back(Variable(zero));
  const Record results = function(fields);
  std::vector<u32> is_used(trace.size());
  for (const Value result : results) is_used[trace.id_of(result)] = 1;
  ir::mark_used(trace.kernel(), is_used);
  std::vector<bool> is_read;
  for (const Value field : fields) is_read.push_back(is_used[trace.id_of(field)] != 0);
  return is_read;
}

Record constants(const Types& types, std::span<const u64> bits) {
  Record record;
  for (const Type type : types) record.push_back(Value::from_bits(type, bits[record.size()]));
  return record;
}

Record zeros(const Types& types) { return constants(types, std::vector<u64>(types.size())); }

}  // namespace upsweep

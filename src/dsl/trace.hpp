// The kernel that this thread is building.
#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <span>

#include "ir/facts.hpp"
#include "ir/verifier.hpp"
#include "upsweep/dsl/kernel.hpp"

namespace upsweep::detail {

class Trace {
 public:
  /// While it lives, DSL calls on this thread append to the trace, which starts empty. It reuses the trace's memory.
  class Recording {
   public:
    /// The trace of a lambda keeps to the limits of an ir::Function.
    explicit Recording(Trace& trace, bool of_lambda = false);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording();

   private:
    Trace* outer_;
  };

  static Trace& current();

  /// An instruction that works on each component alike gets the width of its widest operand.
  Value append(ir::Instruction instruction, std::span<const Value> operands);
  u32 id_of(Value value) const;
  Value value_of(u32 id) const;
  /// Throws if the region that made the value has ended.
  u32 visible_id_of(Value value) const {
    const u32 id = id_of(value);
    verifier_.require_visible(kernel_.instructions[id], id);
    return id;
  }
  u32 size() const { return static_cast<u32>(kernel_.instructions.size()); }

  struct Detached {
    ir::Instruction instruction;
    std::vector<u32> operands;
  };
  /// Takes the instructions from `first` on out of the kernel.
  std::vector<Detached> detach(u32 first);

  u16 position_of(const ir::BufferId& buffer);
  /// These add to the kernel's messages and constants, and return where the addition starts.
  u64 add_message(std::string_view message);
  u64 add_constants(std::span<const u32> words);
  bool is_of_lambda() const { return of_lambda_; }
  bool inside_loop() const { return verifier_.inside_loop(kernel_); }

  ir::Kernel& kernel() { return kernel_; }
  ir::Kernel finish() &&;

 private:
  ir::Kernel kernel_;
  ir::Verifier verifier_;
  std::vector<u32> constant_starts_;
  bool of_lambda_ = false;
  u32 appended_ = 0;  ///< This counts the instructions that were detached, too.
  u32 serial_ = 0;    ///< Tells this trace's values from those of any other.
};

}  // namespace upsweep::detail

namespace upsweep {

inline Value emit(const ir::Instruction& instruction, std::initializer_list<Value> operands = {}) {
  return detail::Trace::current().append(instruction, operands);
}

/// As trap(), for an Error of another kind.
void trap_as(ErrorKind kind, std::string_view message, Value value);

/// The type in which <cmath> takes one of `type`.
constexpr Type real_type(Type type) { return is_float(type) ? std::max(type, Type::f32) : Type::f64; }

/// The instruction that computes `op` on numbers. There is none for logaddexp.
ir::Opcode opcode_of(Op op);

/// The types that `function` returns for a record of `types`.
Types result_types(const Types& types, const std::function<Record(const Record&)>& function);

/// Tells for each field of a record of `types` whether the results of `function`, or its effects, may depend on it.
std::vector<bool> fields_read(const Types& types, const std::function<Record(const Record&)>& function);

/// Gives `number` in the type of `x`, so that an f32 stays one.
inline Value like(Value x, double number) {
  return Value::from_bits(x.type(), cast_bits(x.type(), Type::f64, detail::to_bits(number)));
}

/// Gives the record of what `change` makes of each field.
Record each_field(Record record, const auto& change) {
  for (Value& field : record) field = change(field);
  return record;
}

/// Gives a record of constants.
Record constants(const Types& types, std::span<const u64> bits);
Record zeros(const Types& types);

}  // namespace upsweep

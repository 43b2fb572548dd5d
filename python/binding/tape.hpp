// What a Python lambda did to its traced operands, in a form that replays without Python.
#pragma once

#include "dynamic/request.hpp"
#include "ir/opcode_table.hpp"

namespace upsweep::python {

class Tape {
 public:
  /// An `argument` takes the operand at position `immediate`, and a `constant` has those bits.
  struct Step {
    ir::Opcode opcode;
    Type type;
    std::vector<u32> operands;  ///< Earlier steps.
    u64 immediate;
  };

  /// `origin` stands for the place in the source that it comes from.
  Tape(const Types& operands, std::vector<Step> steps, std::vector<u32> results, const Types& result_types, u64 origin);

  /// It refers to this tape.
  detail::Lambda lambda() const { return {this, replay, operands_, result_, nullptr, origin_}; }

 private:
  static void replay(const void* tape, std::span<const Value> operands, std::span<Value> result);

  const Layout* operands_;
  const Layout* result_;
  std::vector<Step> steps_;
  std::vector<u32> results_;
  u64 origin_;
};

}  // namespace upsweep::python

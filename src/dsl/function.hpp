// Makes an ir::Function from code that runs on traced values, and inlines one into the kernel that is being built.
#pragma once

#include "dsl/trace.hpp"
#include "ir/function.hpp"
#include "upsweep/base/callback.hpp"

namespace upsweep {

/// It reuses its own memory and that of the functions that it fills, so a lambda like the last allocates nothing.
class FunctionTracer {
 public:
  /// `body` runs, and appends its results. Instructions that neither they nor an effect need are left out.
  void trace(ir::Function& function, detail::Callback<std::vector<Value>&> body);

 private:
  detail::Trace trace_;
  std::vector<Value> results_;
  std::vector<u32> positions_;  ///< Whether each instruction is used, and then its position in the function.
};

/// Within a function, this gives one of its parameters.
Value parameter(u32 position, Type type);

/// Gives `result`. Within a function, it also notes what formula that is of the operands.
Value as_formula(ir::Formula formula, Value result, Value first, Value second);

/// Does what an instruction on a table says, given its operands, and gives the result. A load gives all fields.
using TableAccess = std::function<Record(const ir::Instruction& instruction, std::span<const Value> operands)>;

/// The arguments are cast to the types of the parameters.
Record inline_function(const ir::Function& function, const Record& arguments, const TableAccess& access = {});

}  // namespace upsweep

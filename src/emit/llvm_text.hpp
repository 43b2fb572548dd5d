// Writes one LLVM function, an instruction at a time.
#pragma once

#include <fmt/format.h>

#include <set>
#include <string>
#include <vector>

#include "base/scalars.hpp"
#include "ir/opcode_table.hpp"

namespace upsweep {

inline std::string llvm_type(Type type) {
  if (type == Type::f32) return "float";
  if (type == Type::f64) return "double";
  return type == Type::boolean ? "i1" : fmt::format("i{}", 8 * size_of(type));
}

struct LlvmText {
  template <class... Argument>
  void line(fmt::format_string<Argument...> format, Argument&&... arguments) {
    body += fmt::format("  {}\n", fmt::format(format, std::forward<Argument>(arguments)...));
  }

  /// Writes an instruction with a result, and returns the result's name.
  template <class... Argument>
  std::string value(fmt::format_string<Argument...> format, Argument&&... arguments) {
    std::string name = fmt::format("%t{}", temporaries++);
    line("{} = {}", name, fmt::format(format, std::forward<Argument>(arguments)...));
    return name;
  }

  /// Declares `function` and calls it. Each argument is a type and a value.
  std::string call(const std::string& result_type, const std::string& function,
                   const std::vector<std::pair<std::string, std::string>>& arguments) {
    std::vector<std::string> types, typed;
    for (const auto& [type, argument] : arguments) {
      types.push_back(type);
      typed.push_back(fmt::format("{} {}", type, argument));
    }
    declarations.insert(fmt::format("declare {} @{}({})\n", result_type, function, fmt::join(types, ", ")));
    return value("call {} @{}({})", result_type, function, fmt::join(typed, ", "));
  }

  std::string body;
  std::set<std::string> declarations;
  u32 temporaries = 0;
};

/// Writes an opcode that has the trait `arithmetic`, and returns the result's name.
std::string llvm_arithmetic(LlvmText& text, ir::Opcode opcode, Type type, Type operand_type,
                            const std::vector<std::string>& operands);

}  // namespace upsweep

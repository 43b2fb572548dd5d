#include "emit/c_family.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace upsweep {
namespace {

/// {F} ends the name of a function on floats, in a dialect that has one for each type.
// clang-format off
constexpr auto common_spellings = [] {
  using enum ir::Opcode;
  return std::to_array<Spelling>({
      {floor,        "", "floor({0})"},
      {ceil,         "", "ceil({0})"},
      {rint,         "", "rint{F}({0})"},
      {exp,          "", "exp{F}({0})"},
      {expm1,        "", "expm1{F}({0})"},
      {log,          "", "log{F}({0})"},
      {log1p,        "", "log1p{F}({0})"},
      {log2,         "", "log2{F}({0})"},
      {log10,        "", "log10{F}({0})"},
      {tanh,         "", "tanh{F}({0})"},
      {pow,          "", "pow{F}({0}, {1})"},
      {fma,          "", "fma({0}, {1}, {2})"},
      {bit_and,      "{0} & {1}", ""},
      {bit_or,       "{0} | {1}", ""},
      {bit_xor,      "{0} ^ {1}", ""},
      {permute_nibbles, "permute_nibbles({0}, {1})", ""},
      {equal,        "{0} == {1}", "{0} == {1}"},
      {not_equal,    "{0} != {1}", "{0} != {1}"},
      {less,         "{0} < {1}", "{0} < {1}"},
      {less_equal,   "{0} <= {1}", "{0} <= {1}"},
      {select,       "{0} ? {1} : {2}", "{0} ? {1} : {2}"},
      {variable,     "{0}", "{0}"},
      {get,          "{0}", "{0}"},
      {set,          "{0} = {1};", "{0} = {1};"},
      {if_,          "if ({0}) {{", ""},
      {else_,        "}} else {{", ""},
      {loop,         "for (;;) {{", ""},
      {break_unless, "if (!{0}) break;", ""},
      {end,          "}}", ""},
  });
}();
// clang-format on

}  // namespace

std::string identifier(std::string_view name) {
  std::string plain;
  for (const unsigned char letter : name) {
    if (letter < 128 && std::isalnum(letter) != 0) {
      plain.push_back(static_cast<char>(letter));
    } else if (!plain.empty() && plain.back() != '_') {
      plain.push_back('_');
    }
  }
  return plain;
}

std::string buffer_name(const ir::Kernel& kernel, std::size_t buffer) {
  return fmt::format("b{}_{}", buffer, identifier(kernel.buffers[buffer]->name));
}

std::string operand_name(const ir::Kernel& kernel, const ir::Instruction& instruction, std::size_t position) {
  return position < instruction.operand_count ? fmt::format("v{}", kernel.operands(instruction)[position]) : "";
}

void CFamilyPrinter::line(const std::string& text) { text_.append(2 * depth_, ' ').append(text).push_back('\n'); }

std::string CFamilyPrinter::declare_constants(std::string_view qualifiers) const {
  if (kernel_.constants.empty()) return "";
  return fmt::format("{} u32 constants[{}] = {{{}u}};\n", qualifiers, kernel_.constants.size(),
                     fmt::join(kernel_.constants, "u, "));
}

const std::string& CFamilyPrinter::body() {
  for (u32 id = 0; id < kernel_.instructions.size(); ++id) {
    const ir::Opcode opcode = kernel_.instructions[id].opcode;
    if (closes_region(opcode)) --depth_;
    statement(id, kernel_.instructions[id]);
    if (opens_region(opcode)) ++depth_;
  }
  return text_;
}

std::string_view CFamilyPrinter::pattern_of(const ir::Instruction& instruction) const {
  const auto own = std::ranges::find(dialect_, instruction.opcode, &Spelling::opcode);
  const Spelling& row =
      own != dialect_.end() ? *own : *std::ranges::find(common_spellings, instruction.opcode, &Spelling::opcode);
  return is_float(operand_type(kernel_, instruction)) ? row.on_floats : row.on_integers;
}

}  // namespace upsweep

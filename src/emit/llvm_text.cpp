#include "emit/llvm_text.hpp"

namespace upsweep::llvm_ir {
namespace {

std::string literal(Type type, u64 bits) {
  if (type == Type::f32) return fmt::format("bitcast (i32 {} to float)", bits);
  return type == Type::f64 ? fmt::format("0x{:016X}", bits) : std::to_string(bits);
}

}  // namespace

std::string Term::suffix() const {
  return fmt::format("{}{}{}", width > 1 ? fmt::format("v{}", width) : "", is_float(type) ? 'f' : 'i',
                     8 * size_of(type));
}

Term Term::constant(Type of, u64 bits) const { return text->constant(of, bits, width); }

Term Term::number(long double value) const {
  if (is_float(type)) return constant(type, cast_bits(type, Type::f64, detail::to_bits(static_cast<double>(value))));
  return constant(type, cast_bits(type, Type::u64, value < 0 ? static_cast<i64>(value) : static_cast<u64>(value)));
}

Term Term::as(Type to) const { return arithmetic(ir::Opcode::cast, to, {*this}); }
Term Term::bits_as(Type to) const { return arithmetic(ir::Opcode::reinterpret, to, {*this}); }

std::string Text::call(const std::string& result_type, const std::string& function,
                       const std::vector<std::string>& arguments) {
  std::vector<std::string> types;
  for (const std::string& each : arguments)
    types.push_back(each.substr(0, each.starts_with('<') ? each.find('>') + 1 : each.find(' ')));
  declarations.insert(fmt::format("declare {} @{}({})\n", result_type, function, fmt::join(types, ", ")));
  const std::string code = fmt::format("call {} @{}({})", result_type, function, fmt::join(arguments, ", "));
  if (result_type != "void") return value("{}", code);
  line("{}", code);
  return {};
}

void Text::branch(const Term& condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
  const u32 id = temporaries++;
  body += fmt::format("  br {0}, label %then{1}, label %else{1}\nthen{1}:\n", condition.typed(), id);
  then();
  body += fmt::format("  br label %join{0}\nelse{0}:\n", id);
  if (otherwise) otherwise();
  body += fmt::format("  br label %join{0}\njoin{0}:\n", id);
}

std::string Text::allocate(const std::string& type) {
  std::string name = fmt::format("%v{}", temporaries++);
  allocations += fmt::format("  {} = alloca {}\n", name, type);
  return name;
}

Term Text::constant(Type type, u64 bits, u32 width) {
  return broadcast({this, type, 1, literal(type, bits), true}, width);
}

Term Text::constants(Type type, u32 width, const std::function<u64(u32)>& bits) {
  const std::string scalar = type_name(type) + ' ';
  std::string list;
  for (u32 k = 0; k < width; ++k) list.append(k == 0 ? "<" : ", ").append(scalar).append(literal(type, bits(k)));
  return {this, type, width, list + '>'};
}

}  // namespace upsweep::llvm_ir

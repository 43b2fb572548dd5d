#include "base/printing.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <mutex>

#include "base/refuse.hpp"
#include "upsweep/base/math.hpp"

namespace upsweep {
namespace {

constexpr std::string_view placeholder = "{}";
/// CUDA's printf takes no more.
constexpr std::size_t most_printed = 32;

std::mutex printing;

}  // namespace

void require_placeholders(std::string_view message, std::size_t values) {
  std::size_t count = 0;
  for (std::size_t at = 0; at < message.size(); ++at) count += message.substr(at).starts_with(placeholder) ? 1 : 0;
  if (count == values && values <= most_printed) return;
  refuse(fmt::format("print was given {} value(s) for the {} places in '{}'", values, count, message),
         fmt::format("write a {{}} for each value, and print at most {} at a time.", most_printed));
}

std::string printf_format(std::string_view message, const Types& types) {
  std::string format;
  for (std::size_t at = 0, next = 0; at < message.size(); ++at) {
    if (!message.substr(at).starts_with(placeholder)) {
      format.append(message[at] == '%' ? 2 : 1, message[at]);
      continue;
    }
    const Type type = types.at(next++);
    format += type == Type::f64 ? "%.15g" : is_float(type) ? "%.7g" : is_signed(type) ? "%lld" : "%llu";
    ++at;
  }
  return format + "\n";
}

void detail::print_bits(std::string_view message, const Types& types, const u64* bits) {
  require_placeholders(message, types.size());
  const std::lock_guard whole_lines(printing);
  for (const Type type : types) {
    const std::size_t end = message.find(placeholder) + placeholder.size();
    std::string format = printf_format(message.substr(0, end), {type});
    format.pop_back();
    const u64 wide = cast_bits(printf_type(type), type, *bits++);
    is_float(type) ? std::printf(format.c_str(), from_bits<double>(wide)) : std::printf(format.c_str(), wide);
    message.remove_prefix(end);
  }
  fmt::print("{}\n", message);
  std::fflush(stdout);
}

}  // namespace upsweep

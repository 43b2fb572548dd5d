// A traced value is a class, and C++ forbids std::is_signed and its kin to say otherwise. A lambda that asks them takes
// another branch in a kernel than on the host, which shows only in its results.
#include "array/host_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dsl/function.hpp"
#include "runtime/backend.hpp"

namespace upsweep::detail {
namespace {

constexpr std::array<i64, 17> probes{3, -2, 1, -7, 5, 0, 2, -1, 100, -100, 4, -3, 7, 9, -5, 6, -20};

using Bits = std::vector<u64>;

Bits probe_for(const Types& types, std::size_t number) {
  Bits fields;
  for (const Type type : types) {
    const i64 whole = probes[(number + fields.size() * (number + 5)) % probes.size()];
    fields.push_back(is_float(type) ? cast_bits(type, Type::f64, to_bits(0.75 * static_cast<double>(whole)))
                                    : cast_bits(type, Type::i64, type == Type::boolean ? whole & 1 : whole));
  }
  return fields;
}

double as_double(Type type, u64 bits) { return from_bits<double>(cast_bits(Type::f64, type, bits)); }

bool are_close(const Types& types, const Bits& a, const Bits& b, double tolerance) {
  for (std::size_t i = 0; i < types.size(); ++i) {
    const double x = as_double(types[i], a[i]), y = as_double(types[i], b[i]);
    const bool is_near = is_float(types[i]) && std::abs(x - y) <= tolerance * std::min(std::abs(x), std::abs(y));
    if (a[i] != b[i] && !is_near) return false;
  }
  return true;
}

/// Gives nothing where the host may fail, or where the way that its compiler rounds could matter.
std::optional<Bits> traced_result(const ir::Function& function, const Bits& operands) {
  Trace trace;
  const Trace::Recording recording(trace);
  const Record fields = inline_function(function, constants(function.parameters, operands));
  std::array<Bits, 2> results;
  for (const bool nudged : {false, true}) {
    const std::optional<Bits> values = evaluate_constants(trace.kernel(), nudged);
    if (!values) return {};
    for (const Value field : fields) results[nudged].push_back((*values)[trace.id_of(field)]);
  }
  return are_close(fields.types(), results[0], results[1], 1e-5) ? std::optional(results[0]) : std::nullopt;
}

std::string shown(const Types& types, const Bits& bits) {
  std::vector<double> numbers;
  for (const Type type : types) numbers.push_back(as_double(type, bits[numbers.size()]));
  return fmt::format("{}", fmt::join(numbers, ", "));
}

}  // namespace

void require_same_on_host(const Lambda& lambda, const ir::Function& trace) {
  if (lambda.on_host == nullptr) return;
  const Types &operand_types = lambda.operands->types, &result_types = lambda.result->types;
  for (std::size_t number = 0; number < probes.size(); ++number) {
    const Bits operands = probe_for(operand_types, number);
    const std::optional<Bits> traced = traced_result(trace, operands);
    if (!traced) continue;
    Bits on_host(result_types.size());
    lambda.on_host(lambda.function, operands.data(), on_host.data());
    if (are_close(result_types, *traced, on_host, 1e-2)) continue;
    throw Error(ErrorKind::type,
                fmt::format("for {}, a lambda gives {} on the host, but {} in a kernel", shown(operand_types, operands),
                            shown(result_types, on_host), shown(result_types, *traced)),
                "ask traits and sizeof about upsweep::HostType<decltype(x)>, not decltype(x), which is a class in a "
                "kernel; and call upsweep's abs, exp and so on, not C's.");
  }
}

}  // namespace upsweep::detail

#include "dynamic/operations.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dynamic/families.hpp"

namespace upsweep::dynamic {

void require_no_truncation(const Types& given, Type slots, std::string_view role) {
  if (is_float(slots) || std::ranges::none_of(given, is_float)) return;
  throw Error(ErrorKind::type,
              fmt::format("{} of {} would be truncated in slots of {}", role, name_of(given), name_of(slots)),
              fmt::format("make the slots floats, or convert the {} to integers first.", role));
}

std::size_t Operation::strategy_of(const Keywords& keywords) const {
  if (keywords.strategy.empty()) return 0;
  return choice_named(keywords.strategy, strategies, fmt::format("strategy of {}", name));
}

Results Operation::operator()(const Request& request) const { return run(request, strategy_of(request.keywords)); }

std::span<const Operation> operations() {
  static const std::vector<Operation> all = [] {
    std::vector<Operation> found;
    for (const auto family : {totals, compactions, histograms, sorts, keyed_operations, moves})
      std::ranges::copy(family(), std::back_inserter(found));
    return found;
  }();
  return all;
}

const Operation& operation_named(std::string_view name) {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all;
    for (const Operation& operation : operations()) all.push_back(operation.name);
    return all;
  }();
  return operations()[choice_named(name, names, "operation")];
}

}  // namespace upsweep::dynamic

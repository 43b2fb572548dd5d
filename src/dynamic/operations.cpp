#include "dynamic/operations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dynamic/families.hpp"

namespace upsweep::dynamic {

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

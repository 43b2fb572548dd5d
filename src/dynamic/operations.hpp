// Every operation by its name.
#pragma once

#include "dynamic/request.hpp"

namespace upsweep::dynamic {

/// A tensor for each field of the result. Select, nonzero and partition add a count, which stays on the device.
using Results = std::vector<Tensor>;

struct Operation {
  /// Throws if the request names a strategy that the operation does not have.
  Results operator()(const Request& request) const;

  std::string_view name;
  std::vector<std::string_view> strategies;  ///< In the order of their enumeration, so "automatic" is first.
  Results (*run)(const Request& request, std::size_t strategy);
};

std::span<const Operation> operations();
const Operation& operation_named(std::string_view name);

}  // namespace upsweep::dynamic

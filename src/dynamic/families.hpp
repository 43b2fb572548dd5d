// The operations, a file for each family. Each has their rules for shapes and types, on top of the checks that the
// typed operations make too.
#pragma once

#include "dynamic/operations.hpp"

namespace upsweep::dynamic {

using Names = std::vector<std::string_view>;

inline Names scan_strategies() { return {"automatic", "one_group", "chained", "reduce_then_scan"}; }

/// For an operation that can be streamed, and has no second array or count.
inline Operation streamed_as(Streaming streaming, Operation operation) {
  operation.streaming = streaming;
  return operation;
}

std::vector<Operation> totals();
std::vector<Operation> compactions();
std::vector<Operation> histograms();
std::vector<Operation> sorts();
std::vector<Operation> keyed_operations();
std::vector<Operation> moves();

}  // namespace upsweep::dynamic

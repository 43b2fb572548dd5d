// A function with its tables, as kernels call it.
#pragma once

#include "dsl/function.hpp"
#include "upsweep/collective/source.hpp"

namespace upsweep::detail {

struct BoundTable {
  Source elements;
  std::vector<Size> extents;  ///< A table of one axis has none here, since its length may be on the device.
  bool is_scalar;
  bool is_empty;
};

struct BoundFunction {
  Record operator()(const Record& arguments) const;
  /// Estimates the memory traffic of one call.
  u32 bytes_read(const Target& target) const;

  const ir::Function& function;
  std::vector<BoundTable> tables;
};

}  // namespace upsweep::detail

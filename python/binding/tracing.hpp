// What Python's tracer appends to an ir::Function with, and what it keeps of one.
#pragma once

#include "arrays.hpp"

namespace upsweep::python {

/// A traced lambda, and which of its arguments it takes in what way.
struct Body {
  std::shared_ptr<const ir::Function> function;
  const Layout* result;       ///< This is null if it returns nothing.
  std::vector<u32> elements;  ///< These are the positions of the arguments that are its parameters.
  std::vector<u32> tables;    ///< These are the positions of those that are its tables.
  u64 origin;
  bool has_loop;
};

void bind_tracing(nb::module_& module);

}  // namespace upsweep::python

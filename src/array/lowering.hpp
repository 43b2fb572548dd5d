// From the graph of a call to its program. This happens only for a key that the device does not know.
#pragma once

#include "array/call_graph.hpp"

namespace upsweep::detail {

struct LoweredProgram {
  Program program;
  std::vector<ir::BufferId> buffers;  ///< There is one for each of the graph's slots.
  std::vector<Size> parameters;       ///< There is one for each of its parameters.
  std::vector<std::string> notes;     ///< These say what became of results, and of views that went to scratch.
};

LoweredProgram lower(const CallGraph& graph);

/// Notes that the graph is being compiled, and warns if the same lambdas have been so with many other captures.
void warn_if_site_keeps_compiling(const CallGraph& graph);

}  // namespace upsweep::detail

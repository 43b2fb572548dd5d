// What explain() collects: for each call, its launches, what they read and write, and what became of its views.
#pragma once

#include "array/call_graph.hpp"

namespace upsweep::detail {

/// Whether the thread is within explain().
bool is_explaining();
/// Adds a call to what that will tell.
void add_to_explanation(const CallGraph& graph);

}  // namespace upsweep::detail

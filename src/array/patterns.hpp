// Which results an operation reads as they are made. There are four patterns, and no scheduler. In each, nothing but
// maps and zips lies between the result and the operation, and nothing else reads the result.
//
//   A copy or a select of a scan                 The operation becomes the scan's sink.
//   A reduction of a scan, across its lines      The lanes that walk those lines join their values at each step.
//   A copy of the totals of segments             A segment stays on chip until its totals are known, if it fits.
//   A reduction, histogram or scatter of a       The selection becomes a mask.
//   selection
//
// Every other result is evaluated into scratch.
#pragma once

#include <map>

#include "array/fusion.hpp"

namespace upsweep::detail {

struct Pattern {
  /// These are one scan, or totals of the same segments, or selections with the same mask. They rise.
  std::vector<u32> fused;
  /// This says why each other result that the operation reads is not among them.
  std::map<u32, std::string> obstacles;
};

Pattern find_pattern(const CallGraph& graph, Fusion& fusion, const CallGraph::Operation& operation);

}  // namespace upsweep::detail

// The second walk over a call: it turns the views into sources and sinks. It must declare buffers and parameters in
// the order in which the summary found their values.
#pragma once

#include "array/call_summary.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep::detail {

/// What a program builder takes.
struct CallParts {
  std::vector<Source> sources;
  std::vector<Sink> sinks;
  std::optional<Monoid> op;
  Supplier init;
  std::function<Value(const Record&)> predicate;
  std::vector<Size> sizes;
  std::optional<Buffer> updated;  ///< An output that is written out of order.

  std::vector<ir::BufferId> buffers;
  std::vector<Size> parameters;
};

/// The parts refer to the user's lambdas, so they must not outlive the call.
CallParts build_parts(const CallSummary& summary, Walk walk);

}  // namespace upsweep::detail

// A source of results that never reach memory. Views are built on it before there is a kernel, and the schedule that
// makes the results says later, at each place where those views are read, what it holds.
#pragma once

#include "base/scalars.hpp"
#include "upsweep/collective/sink.hpp"
#include "upsweep/dsl/control.hpp"

namespace upsweep {

class Handover {
 public:
  using Read = std::function<Run(Value first, u32 count)>;

  /// The source is as long as `like`.
  Handover(const Source& like, const Types& types);

  const Source& source() const { return source_; }

  /// While `body` builds code, the source gives what `read` does. At other times it gives zeros.
  void during(const Read& read, const Block& body) const;
  /// Reads a run of `view`, which reads the source at the same positions alone, and there finds `results`.
  Run read_with(std::span<const Record> results, const Source& view, Value first, RunOptions options) const;

 private:
  std::shared_ptr<Read> read_;
  Source source_;
};

}  // namespace upsweep

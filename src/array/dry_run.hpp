#pragma once

#include <future>
#include <vector>

#include "array/op_spec.hpp"

namespace upsweep::detail {

/// While one lives, the calls of its thread are checked and get their outputs, but launch nothing.
class DryRun {
 public:
  /// If it `compiles`, the kernels of all those calls are compiled side by side, and are ready when it ends.
  explicit DryRun(bool compiles = false);
  ~DryRun();
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;

  /// This is null unless the thread has one.
  static DryRun* current();

  /// Stands in for the call's launches.
  void add(const Call& call, const Inference& inference);

 private:
  DryRun* outer_;
  bool compiles_;
  std::vector<std::future<void>> compiling_;  ///< None is asked for its error, since the real call meets that again.
};

}  // namespace upsweep::detail

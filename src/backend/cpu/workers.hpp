// The threads that run a launch's groups. They are oneTBB's, so an application that uses it too has just one pool.
#pragma once

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <optional>

#include "base/scalars.hpp"
#include "upsweep/base/callback.hpp"

namespace upsweep {

/// Use from one thread at a time.
class Workers {
 public:
  /// What get_num_threads() says, or 1 in a forked child, which has none of its parent's threads.
  static u32 count();

  /// Calls `run(group)` for each number below `groups`, and returns when all are done. None starts after `stop`.
  void share_out(u32 groups, const std::atomic<bool>& stop, detail::Callback<u32> run);

 private:
  u32 threads_ = 0;
  std::optional<tbb::global_control> allowance_;
  std::optional<tbb::task_arena> arena_;
};

}  // namespace upsweep

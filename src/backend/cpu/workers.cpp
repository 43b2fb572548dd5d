#include "backend/cpu/workers.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>

#include "runtime/backend.hpp"
#include "upsweep/base/threads.hpp"

namespace upsweep {

u32 Workers::count() { return is_forked_child() ? 1 : get_num_threads(); }

void Workers::share_out(u32 groups, const std::atomic<bool>& stop, detail::Callback<u32> run) {
  const u32 threads = count();
  if (groups == 1 || threads == 1) {
    for (u32 group = 0; group < groups && !stop; ++group) run(group);
    return;
  }
  if (threads != threads_) {
    // Unless it is told to, oneTBB starts no more threads than it sees cores.
    allowance_.reset();
    if (std::cmp_greater(threads, tbb::info::default_concurrency()))
      allowance_.emplace(tbb::global_control::max_allowed_parallelism, threads);
    arena_.emplace(threads);
    threads_ = threads;
  }
  // An arena and a context of its own keep this apart from the caller's tasks: their cancellation must not drop
  // groups, and a thread that waits here must not pick up one that calls the device again.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  const auto run_unless_stopped = [&](u32 group) { stop ? void(context.cancel_group_execution()) : run(group); };
  arena_->execute([&] { tbb::parallel_for(0U, groups, run_unless_stopped, context); });
}

}  // namespace upsweep

#include "array/dry_run.hpp"

#include "array/lowering.hpp"
#include "runtime/runtime.hpp"

namespace upsweep::detail {
namespace {

thread_local DryRun* current_dry_run = nullptr;

}  // namespace

DryRun::DryRun(bool compiles) : outer_(std::exchange(current_dry_run, this)), compiles_(compiles) {}
DryRun::~DryRun() { current_dry_run = outer_; }

DryRun* DryRun::current() { return current_dry_run; }

void DryRun::add(const Call& call, const Inference& inference) {
  const BorrowedGraph graph(call, inference);
  if (!compiles_) return void(lower(*graph));  // A builder may still refuse the types.
  const Hash key = graph->key();
  if (runtime_of(*call.device).plans().recall(key)) return;
  warn_if_site_keeps_compiling(*graph);
  compiling_.push_back(std::async(compiling_policy(), [device = *call.device, name = call.spec->name, key,
                                                       lowered = lower(*graph), values = graph->values] {
    Runtime& runtime = runtime_of(device);
    runtime.plans().remember(key, runtime.compile(name, lowered.program, lowered.buffers, lowered.parameters, values));
  }));
}

}  // namespace upsweep::detail

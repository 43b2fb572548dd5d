// From a call to a launch.
#pragma once

#include "array/call_builder.hpp"
#include "runtime/runtime.hpp"

namespace upsweep::detail {

/// The highest position among so many elements.
constexpr u64 last_of(u64 length) { return std::max<u64>(length, 1) - 1; }

/// Summarises a call, so that the operation can check it, and then runs it.
class Dispatch {
 public:
  Dispatch(const Device& device, std::string_view operation, std::array<u64, 4> options, Walk walk,
           bool reverse = false);
  Dispatch(const Dispatch&) = delete;
  Dispatch& operator=(const Dispatch&) = delete;
  ~Dispatch();

  const CallSummary* operator->() const { return summary_.get(); }

  /// Declares that an output takes positions or counts of up to `most`. If its type may be too narrow, the kernel
  /// checks each of them, and the call waits to learn of one that did not fit.
  void keep_exact(std::size_t output, u64 most);
  /// Has the call wait for its work, and throw the fault that it meets, unless the work starts later.
  void await_fault() { waits_ = !runtime_.defers(); }

  /// `build` makes the Program from CallParts, if none is known for calls like this one.
  template <class Build>
  void run(const Build& build) const {
    const Hash key = summary_->key();
    std::shared_ptr<const Plan> plan = runtime_.recall(key);
    if (!plan) {
      const CallParts parts = checked_parts();
      plan = compile(key, build(parts), parts);
    }
    const auto turn = runtime_.take_turn();
    runtime_.run(*plan, summary_->regions, summary_->values);
    if (waits_) runtime_.wait();
  }

 private:
  CallParts checked_parts() const;
  std::shared_ptr<const Plan> compile(const Hash& key, const Program& program, const CallParts& parts) const;

  Runtime& runtime_;
  std::string_view operation_;
  Walk walk_;
  std::unique_ptr<CallSummary> summary_;
  bool waits_ = false;
  u32 checked_outputs_ = 0;  ///< This has a bit for each output.
};

}  // namespace upsweep::detail

// Lets the thread that has made a long call on the CPU call it off, as Python does on Ctrl-C.
#pragma once

#include <utility>

#include "upsweep/base/callback.hpp"

namespace upsweep {

/// While one of these lives, its thread leaves launches on the CPU to others, and calls `check` every so often. If that
/// throws, the launch stops and throws the same.
class Interruption {
 public:
  explicit Interruption(detail::Callback<> function) : check(function), outer_(std::exchange(current(), this)) {}
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { current() = outer_; }

  /// Gives the calling thread's, or null.
  static const Interruption*& current();

  detail::Callback<> check;

 private:
  const Interruption* outer_;
};

}  // namespace upsweep

#pragma once

#include <atomic>
#include <cstddef>

#include "upsweep/base/pool.hpp"
#include "upsweep/base/shared.hpp"

namespace upsweep::detail {

/// The base of whatever a Shared refers to.
struct SharedObject : Pooled {
  virtual ~SharedObject() = default;

  std::atomic<std::size_t> references = 1;
};

}  // namespace upsweep::detail

#include <utility>

#include "base/shared_object.hpp"

namespace upsweep::detail {

Shared::Shared(const Shared& other) noexcept : object_(other.object_) {
  object_->references.fetch_add(1, std::memory_order_relaxed);
}

Shared& Shared::operator=(Shared other) noexcept {
  std::swap(object_, other.object_);
  return *this;
}

Shared::~Shared() {
  if (object_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) delete object_;
}

}  // namespace upsweep::detail

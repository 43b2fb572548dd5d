#include <memory>
#include <utility>

#include "base/shared_object.hpp"

namespace upsweep::detail {

namespace {

struct Foreign final : SharedObject {
  Foreign(const void* owned, void (*destroy)(const void*)) : object(owned, destroy) {}

  std::unique_ptr<const void, void (*)(const void*)> object;
};

}  // namespace

Shared::Shared(const void* object, void (*destroy)(const void*)) : object_(new Foreign(object, destroy)) {}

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

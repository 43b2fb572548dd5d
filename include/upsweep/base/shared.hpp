#pragma once

namespace upsweep::detail {

struct SharedObject;

/// A counted reference. std::shared_ptr would do, but <memory> and its inline code cost every user's file more
/// compile time than all of Upsweep's own headers.
class Shared {
 public:
  /// Takes over a new object.
  explicit Shared(SharedObject* object) : object_(object) {}
  Shared(const Shared& other) noexcept;
  Shared& operator=(Shared other) noexcept;
  ~Shared();

  SharedObject* get() const { return object_; }
  friend bool operator==(const Shared&, const Shared&) = default;

 private:
  SharedObject* object_;
};

}  // namespace upsweep::detail

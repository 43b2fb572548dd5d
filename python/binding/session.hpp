// One call's view of Python's arrays. Those where the work runs are used as they are. Those on the host are copied to
// the device, and back if they are written.
#pragma once

#include "arrays.hpp"

namespace upsweep::python {

class Session {
 public:
  explicit Session(const Place& place) : place_(place) {}

  /// From the array's lowest element to its highest.
  detail::Memory memory_of(const Foreign& array);
  /// Dense memory that stands for `array` until finish(). Unless it `has_values`, it starts uninitialised.
  detail::Memory output(const std::shared_ptr<const Foreign>& array, bool has_values);
  /// Brings the outputs home. Waits unless they are all on the GPU.
  void finish();
  /// Whether an output may lie where an input does.
  bool works_in_place() const { return works_in_place_; }

 private:
  struct Copy {
    const void* original;
    detail::Memory memory;
  };

  struct Output {
    std::shared_ptr<const Foreign> array;
    detail::Memory dense;
  };

  bool is_here(const Foreign& array) const;
  detail::Memory find(const Foreign& array, bool has_values);

  const Place& place_;
  std::vector<Copy> copies_;
  std::vector<Output> outputs_;
  bool works_in_place_ = false;
};

}  // namespace upsweep::python

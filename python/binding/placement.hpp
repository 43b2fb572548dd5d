// Where one call finds Python's arrays. Those where the work runs are used as they are. Those on the host are copied to
// the device, and back if they are written.
#pragma once

#include "arrays.hpp"

namespace upsweep::python {

class Placement {
 public:
  explicit Placement(const Place& place) : place_(place) {}

  const Device& device() const { return place_.device; }

  // These two are called with the GIL, and let go of it if they must copy.
  Node input(const Foreign& array);
  /// Gives what stands for `array` until finish(). Unless it `has_values`, it starts uninitialised. That is dense
  /// memory, unless the operation `takes_strides` and no other array that is known by now lies among its elements.
  dynamic::Tensor output(const std::shared_ptr<const Foreign>& array, bool has_values, bool takes_strides = false);

  /// Brings the outputs home. Waits unless they are all on the GPU.
  void finish();
  /// Whether an output may lie where an input does.
  bool works_in_place() const;

 private:
  struct Copy {
    const void* original;
    detail::Memory memory;
  };

  struct Output {
    std::shared_ptr<const Foreign> array;
    detail::Memory memory;
    bool is_stand_in;
  };

  bool is_here(const Foreign& array) const;
  detail::Memory find(const Foreign& array, bool has_values);

  const Place& place_;
  std::vector<Copy> copies_;
  detail::PooledVector<const Foreign*> inputs_;
  detail::PooledVector<Output> outputs_;
};

}  // namespace upsweep::python

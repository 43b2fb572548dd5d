// Arrays that cross the border by DLPack.
#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <tuple>

#include "dynamic/request.hpp"

namespace upsweep::python {

namespace nb = nanobind;

constexpr int on_host = -1;

/// Another library's array, which it keeps alive.
struct Foreign {
  /// Takes a DLPack capsule, or anything that gives one. `as_bf16` says that its 16-bit integers stand for those.
  Foreign(nb::handle array, bool writable, bool as_bf16);

  /// Whether its elements lie side by side, in row-major order.
  bool is_dense() const;
  /// The address of its first element, its strides in bytes, and the bytes of an element.
  std::tuple<std::uintptr_t, std::vector<i64>, u32> footprint() const;
  /// Whether the memory between its lowest and highest elements meets that of `other`.
  bool spans_meet(const Foreign& other) const;

  nb::ndarray<nb::ro> held;
  Type type;
  int gpu;
  dynamic::Shape shape;
  std::vector<i64> strides;
  // The memory from its lowest element to its highest, and where the first lies in that.
  std::byte* lowest;
  std::size_t span = 0;
  std::size_t first = 0;
};

/// A device, and the GPU that its memory is on.
struct Place {
  static Place open(const std::string& name);
  Place on_stream(std::uintptr_t handle) const;

  Device device;
  int gpu;
  void* stream = nullptr;
};

/// Memory for the result of a library that cannot write to its own arrays.
class Owned {
 public:
  /// On the host, unless there is a `place`.
  Owned(const Place* place, Type type, dynamic::Shape shape);

  /// Waits for the GPUs, and frees the memory that other libraries have let go of.
  static void free_abandoned();

  /// Keeps just the start of a 1-D array.
  void shorten(std::size_t length) { shape_.at(0) = std::min(shape_.at(0), length); }
  nb::ndarray<> capsule(nb::handle self) const;

 private:
  std::shared_ptr<void> memory_;
  Type type_;
  dynamic::Shape shape_;
  int gpu_;
};

}  // namespace upsweep::python

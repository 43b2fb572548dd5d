#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "upsweep/array/device.hpp"
#include "upsweep/base/layout.hpp"

namespace upsweep {
namespace detail {

/// An Array, with its element type as data.
struct Memory {
  static Memory allocate(const Device& device, const Layout& layout, std::size_t size);

  Memory slice(std::size_t first, std::size_t count) const;
  void upload(const void* from, std::size_t count) const;
  void download(void* to, std::size_t count) const;
  void require_one() const;

  Device device;
  const Layout* layout;
  Shared allocation;
  void* address;
  std::size_t size;
};

}  // namespace detail

/// Elements in a device's memory. An Array is a handle: its copies and slices share the elements, and keep them alive.
template <class T>
class Array {
 public:
  using value_type = T;

  /// Uninitialised.
  Array(const Device& device, std::size_t size) : memory_(detail::Memory::allocate(device, layout_of<T>(), size)) {}
  Array(const Device& device, std::span<const T> values) : Array(device, values.size()) { write(values); }
  Array(const Device& device, std::initializer_list<T> values) : Array(device, std::span(values)) {}
  Array(const Device& device, const std::vector<T>& values) : Array(device, values.size()) {
    if constexpr (std::is_same_v<T, bool>) {
      memory_.upload(std::vector<std::uint8_t>(values.begin(), values.end()).data(), size());
    } else {
      write(values);
    }
  }

  const Device& device() const { return memory_.device; }
  std::size_t size() const { return memory_.size; }
  /// The address on the device.
  T* data() const { return static_cast<T*>(memory_.address); }

  Array slice(std::size_t first, std::size_t count) const { return Array(memory_.slice(first, count)); }
  Array slice(std::size_t first) const { return slice(first, first < size() ? size() - first : 0); }

  // Each takes a span of the array's own length. Reading waits for earlier work.
  void write(std::span<const T> values) const { memory_.upload(values.data(), values.size()); }
  void read(std::span<T> values) const { memory_.download(values.data(), values.size()); }

  std::vector<T> to_vector() const {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> values(size());
    memory_.download(values.data(), size());
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

  // For the library.
  explicit Array(detail::Memory memory) : memory_(std::move(memory)) {}
  friend const detail::Memory& memory_of(const Array& array) { return array.memory_; }

 private:
  detail::Memory memory_;
};

/// One element that stays on the device until it is asked for.
template <class T>
class Scalar : public Array<T> {
 public:
  explicit Scalar(const Device& device) : Array<T>(device, std::size_t{1}) {}
  Scalar(const Device& device, const T& value) : Array<T>(device, std::span<const T>(&value, 1)) {}

  /// Shares the element of an array that has just one.
  explicit Scalar(const Array<T>& only) : Array<T>(only) { memory_of(only).require_one(); }

  /// Waits.
  T get() const {
    T value{};
    this->read({&value, 1});
    return value;
  }
};

/// What a reduction returns: an Array with an item for each segment. That of a whole input also serves as a Scalar.
template <class T>
class Reduced : public Array<T> {
 public:
  // These throw unless there is just one result.
  operator Scalar<T>() const { return Scalar<T>(*static_cast<const Array<T>*>(this)); }
  T get() const { return operator Scalar<T>().get(); }

  // For the library.
  Reduced(const Array<T>& results, bool whole) : Array<T>(results), whole_(whole) {}
  bool is_whole() const { return whole_; }

 private:
  bool whole_;
};

/// The first `count` of `items`. Any operation takes one as its input, without waiting to learn the count.
template <class T>
struct Counted {
  using value_type = T;

  Array<T> items;
  Scalar<std::int64_t> count;

  // These wait.
  Array<T> trimmed() const { return items.slice(0, minimum(cast<std::size_t>(maximum(count.get(), 0)), items.size())); }
  std::vector<T> to_vector() const { return trimmed().to_vector(); }
};

}  // namespace upsweep

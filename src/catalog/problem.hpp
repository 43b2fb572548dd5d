// A call whose arrays are on the host, so that it can be put to any device and to the reference.
#pragma once

#include "dynamic/request.hpp"

namespace upsweep::catalog {

using dynamic::Role;
using dynamic::Shape;

/// Scalars in row-major order.
struct HostArray {
  HostArray(Type scalar, Shape dimensions);

  /// `values` cast to `type`, in one dimension unless there is a `shape`.
  template <class T>
  static HostArray of(Type type, const std::vector<T>& values, const std::optional<Shape>& shape = {}) {
    HostArray array(type, shape.value_or(Shape{values.size()}));
    for (std::size_t i = 0; i < values.size(); ++i)
      array.set(i, cast_bits(type, type_of<T>, detail::to_bits<T>(values[i])));
    return array;
  }

  template <class T>
  std::vector<T> values() const {
    std::vector<T> result(size());
    for (std::size_t i = 0; i < result.size(); ++i)
      result[i] = detail::from_bits<T>(cast_bits(type_of<T>, type, bits(i)));
    return result;
  }

  std::size_t size() const { return bytes.size() / size_of(type); }
  u64 bits(std::size_t index) const;
  void set(std::size_t index, u64 bits);

  Type type;
  Shape shape;
  std::vector<std::byte> bytes;
};

dynamic::Tensor upload(const HostArray& array, const Device& device, std::size_t offset = 0);
HostArray download(const dynamic::Tensor& tensor);

struct Problem {
  dynamic::ByRole<HostArray> arrays{};
  dynamic::Keywords keywords{};
  std::optional<HostArray> out{};  ///< What the output holds beforehand.
  std::size_t offset = 0;          ///< Each array starts this many elements past an aligned address.
};

using Answer = std::vector<HostArray>;

/// Records a call, and returns what replays it. solve() then records on zeros, replays on them, and replays again on
/// the real arrays. Indices that are promised to be unique are real throughout.
using Defer = std::function<std::function<void()>(const std::function<void()>& call)>;

/// Results that end at a count are cut there. Any other count follows them.
Answer solve(const dynamic::OpSpec& operation, const Problem& problem, const Device& device, const Defer& defer = {});

}  // namespace upsweep::catalog

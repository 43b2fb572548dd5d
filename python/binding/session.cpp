#include "session.hpp"

#include <fmt/format.h>

#include <cstring>

#include "array/memory.hpp"
#include "base/refuse.hpp"
#include "nodes.hpp"

namespace upsweep::python {
namespace {

/// Writes to the array's elements alone. What lies between them may be another thread's.
void download(const detail::Memory& dense, const Foreign& array) {
  if (array.is_dense()) return dense.download(array.lowest, array.span);
  const u32 bytes = size_of(array.type);
  std::vector<std::byte> elements(dense.size * bytes);
  dense.download(elements.data(), dense.size);
  dynamic::Shape position(array.shape.size());
  auto place = static_cast<i64>(array.first);
  for (std::size_t i = 0; i < dense.size; ++i) {
    std::memcpy(array.lowest + place * bytes, &elements[i * bytes], bytes);
    for (std::size_t axis = position.size(); axis-- > 0; position[axis] = 0) {
      place += array.strides[axis];
      if (++position[axis] < array.shape[axis]) break;
      place -= array.strides[axis] * static_cast<i64>(array.shape[axis]);
    }
  }
}

}  // namespace

bool Session::is_here(const Foreign& array) const {
  if (array.gpu != on_host && array.gpu != place_.gpu) {
    refuse(fmt::format("the work runs on {}, but one of its arrays is on cuda:{}", place_.device.name(), array.gpu),
           "move the array there, or leave device out.");
  }
  return array.gpu != on_host || place_.device.name() == "cpu";
}

detail::Memory Session::find(const Foreign& array, bool has_values) {
  const Layout& layout = dynamic::layout_for({array.type});
  if (is_here(array)) return detail::unowned(place_.device, layout, array.lowest, array.span);
  for (const auto& [original, memory] : copies_) {
    if (original == array.lowest && memory.size == array.span && memory.layout == &layout) return memory;
  }
  detail::Memory memory = detail::Memory::allocate(place_.device, layout, array.span);
  if (has_values) memory.upload(array.lowest, array.span);
  copies_.push_back({array.lowest, memory});
  return memory;
}

detail::Memory Session::memory_of(const Foreign& array) {
  for (const Output& output : outputs_) works_in_place_ |= output.array->is_dense() && output.array->spans_meet(array);
  return find(array, true);
}

detail::Memory Session::output(const std::shared_ptr<const Foreign>& array, bool has_values) {
  detail::Memory dense = find(*array, has_values);
  if (!array->is_dense()) {
    dense = detail::Memory::allocate(place_.device, *dense.layout, dynamic::size_of(array->shape));
    detail::run_copy(place_.device, dense.size, [&](detail::Call& call) {
      Node::of(array).describe(call, *this, dense.size);
      call.write(dense);
    });
  }
  outputs_.push_back({array, dense});
  return dense;
}

void Session::finish() {
  for (const Output& output : outputs_) {
    const Foreign& array = *output.array;
    const detail::Memory& dense = output.dense;
    if (!is_here(array)) {
      download(dense, array);
    } else if (!array.is_dense()) {
      const ScatterOptions options{.unique = true, .strategy = ScatterStrategy::direct};
      detail::run_scatter(dense.size, dense.size, find(array, true), options, [&](detail::Call& call) {
        call.read(dense);
        describe_places(call, array.shape, array.strides, array.first);
      });
    }
  }
  if (place_.gpu == on_host) place_.device.synchronize();
}

}  // namespace upsweep::python

// Tables on the host's side.
#include <fmt/format.h>

#include <cstring>

#include "array/node.hpp"
#include "base/refuse.hpp"
#include "upsweep/array/copy.hpp"

namespace upsweep::detail {

void require_table_size(std::span<const std::size_t> shape, std::size_t size) {
  if (element_count(shape) == size) return;
  refuse(fmt::format("a table of {} elements was given the shape {}", size, shape_text({shape.begin(), shape.end()})),
         "pass the length of each axis, or none for a flat table.");
}

Node table_node(const Node& input, std::span<const std::size_t> shape) {
  if (shape.empty()) return input;
  require_table_size(shape, input->size);
  return input.reshaped(shape);
}

i64 read_extent(const Node& table, std::size_t axis) {
  const auto extent = static_cast<i64>(table->shape[axis]);
  if (table->count == nullptr || table->shape.size() > 1) return extent;
  i64 count = 0;
  table.count(table->device != nullptr ? *table->device : Device::best()).download(&count, 1);
  return clip(count, 0, extent);
}

void read_element(const Node& table, u64 position, void* element) {
  const Layout& layout = *table->layout;
  if (position >= table->size) return;
  if (table->kind == Kind::array) return table.memory().slice(position, 1).download(element, 1);
  if (table->kind == Kind::constant) {
    for (std::size_t i = 0; i < layout.types.size(); ++i)
      std::memcpy(static_cast<std::byte*>(element) + layout.offsets[i], &table->numbers[i], size_of(layout.types[i]));
    return;
  }
  const Node copy = Node::fresh(layout);
  const Node chosen =
      table.reshaped({&table->size, 1}).gather(constant(position, 1).node, Node::constant(layout, element));
  Call(copy_spec).of(chosen).into(copy).run();
  copy.memory().download(element, 1);
}

}  // namespace upsweep::detail

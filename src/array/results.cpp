// The results of scan, reduce and select as views. patterns.hpp says what becomes of them.
#include "array/op_spec.hpp"
#include "array/strides.hpp"
#include "upsweep/array/layers.hpp"

namespace upsweep::detail {
namespace {

/// Puts the reduced axes side by side, so that the call has just one, and turns its result back.
Node totals_of_axes(Call call, const Layout& layout) {
  const Node x = call[Role::x];
  const AxisGroups axes(named_axes(x->shape, std::exchange(call.keywords.axes, {}).value()));
  call.of(with_joined_axes(x, axes)).keywords.axis = 1;

  Shape shape, back(x->shape.size());
  for (const std::size_t axis : axes.order()) {
    back[axis] = shape.size();
    shape.push_back(x->shape[axis]);
  }
  return permuted(call_node(call, layout, call[Role::x]->shape).reshaped(shape), back);
}

}  // namespace

Node result_node(Call call, const Layout& layout) {
  const Node x = call[Role::x];
  if (call.spec == &select_spec) return call_node(call, layout, {x->size});
  give_shapes(call);
  const bool is_flat = !call.keywords.axis && !call.keywords.axes && !call[Role::offsets];
  if (call.spec == &reduced_spec && is_flat && x->count == nullptr)
    call.of(x.reshaped({&x->size, 1})).keywords.axis = 0;
  const Node result = call.keywords.axes ? totals_of_axes(call, layout) : call_node(call, layout, call[Role::x]->shape);
  return result->shape == x->shape ? result : result.reshaped(x->shape);
}

Node steps_to(Node one, Node states) {
  Shape shape = states->shape;
  return map_node({std::move(one), std::move(states)}, std::move(shape));
}

Memory Node::count(const Device& device) const {
  if (!data_->count->call) return data_->count->memory.value();
  const Fresh<i64> count;
  Call counting = *data_->count->call;
  counting.device = device;
  counting.into(discard(*data_->count->layout), count.node).run();
  return count.node.memory();
}

}  // namespace upsweep::detail

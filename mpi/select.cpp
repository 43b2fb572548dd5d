// Counts first and writes second, so that a rank allocates only what it keeps, and knows where its positions start.
#include "collective.hpp"

namespace upsweep::detail {

Parts run_mpi_select(const Ranks& ranks, Call call) {
  refuse_option(call.keywords.capacity.has_value(), "select", "capacity");
  const Node values = call[Role::x];
  if (!values) call.with(Role::x, call[Role::keep]);
  infer(call, ranks.device);
  const Collective all(ranks, *call.device, values ? "select of " + name_of(values->types()) : "nonzero");

  Node mask = call[Role::keep];
  if (call[Role::x]->count != nullptr && mask->count == nullptr) mask = mask.take(values.count(all.device));
  const Scalar<i64> count(all.device);
  Call(count_nonzero_spec, all.device).with(Role::x, mask).into(node_of(count)).run();
  const auto kept = cast<std::size_t>(count.get());

  const Lengths pairs = all.gather({length_of(mask, all.device), kept});
  i64 start = 0, offset = 0, total = 0;
  for (int r = 0; r < all.size; ++r) {
    if (r < all.rank) start += cast<i64>(pairs[2 * r]), offset += cast<i64>(pairs[2 * r + 1]);
    total += cast<i64>(pairs[2 * r + 1]);
  }

  if (!values) call.of(counting(mask->size, start));
  Parts parts{{all.allocate(*call[Role::x]->layout, kept)}, offset, total};
  if (kept > 0) call.into(Node::array(parts.columns[0]), node_of(count)).run();
  all.agree();
  return parts;
}

}  // namespace upsweep::detail

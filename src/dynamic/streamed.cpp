#include "dynamic/streamed.hpp"

#include <algorithm>

#include "array/memory.hpp"
#include "array/specs/rules.hpp"

namespace upsweep::dynamic {

bool streams(const OpSpec& operation) { return operation.streaming != Streaming::none; }

bool streams_results(const OpSpec& operation) {
  return operation.streaming == Streaming::scan || operation.streaming == Streaming::selection ||
         operation.streaming == Streaming::positions;
}

StreamedRequest::StreamedRequest(const Call& call, const Results& out, const ByRole<HostTensor>& inputs,
                                 std::size_t budget, std::function<void(std::size_t done)> progress)
    : room_(call.keywords.capacity.value_or(~std::size_t{0})), feed_{call, budget, {}, std::move(progress)} {
  for (const Role role : streamed_roles) {
    if (!inputs[role]) continue;
    const std::string_view name = role == Role::keep ? "mask" : role == Role::values ? "values" : "weights";
    detail::require_one_each(inputs[Role::x]->shape, inputs[role]->shape, name);
    feed_.operands.push_back({role, {inputs[role]->memory}});
    feed_.call.with(role, Tensor::allocate(call.device.value(), inputs[role]->type(), {0}).node());
  }
  // A run on no elements checks the call, and gives it its operator and its outputs.
  feed_.call.keywords.capacity.reset();
  of_nothing_ = dynamic::run(feed_.call, out);
}

std::size_t StreamedRequest::run(const detail::Consume& consume) const {
  const auto within_room = [&](std::size_t first, const void* items, std::size_t count) {
    if (first < room_) consume(first, items, std::min(count, room_ - first));
  };
  return std::min(stream_results(feed_, {.layout = of_nothing_[0].memory.layout, .consume = within_room}), room_);
}

Results StreamedRequest::run() const {
  if (feed_.call.spec->streaming != Streaming::groups) {
    stream_total(feed_);
    return of_nothing_;
  }
  const detail::Groups all = stream_groups(feed_);
  const std::size_t length = std::min(all.keys.size, room_);
  const Tensor totals = Tensor::allocate(all.totals.device, of_nothing_[1].type(), {length});
  copy_memory(all.totals.slice(0, length), totals.memory);
  return {{all.keys.slice(0, length), {length}}, totals};
}

}  // namespace upsweep::dynamic

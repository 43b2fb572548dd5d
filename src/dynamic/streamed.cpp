#include "dynamic/streamed.hpp"

#include <algorithm>

#include "array/memory.hpp"
#include "dynamic/arguments.hpp"

namespace upsweep::dynamic {
namespace {

using detail::Call;
using detail::Chunk;
using detail::Memory;

/// In which sums of `type` go from chunk to chunk.
const Layout& wide_layout(Type type) { return layout_for({is_half(type) ? Type::f32 : type}); }

detail::Carry start_carry(const Device& device, Op op, Type type, const std::vector<Number>& init) {
  const auto describe = [op, type](Call& call) { call.combine(op, layout_for({type})); };
  if (init.empty()) return {device, wide_layout(type), describe, {}};
  return {device, wide_layout(type), describe, Constant(init, {type}, "init")};
}

}  // namespace

bool streams(const Operation& operation) { return operation.streaming != Streaming::none; }

bool streams_results(const Operation& operation) {
  return operation.streaming == Streaming::scan || (streams(operation) && operation.ends_at_count());
}

StreamedRequest::StreamedRequest(const Operation& operation, Request request, const ByRole<HostTensor>& inputs,
                                 std::size_t budget, std::function<void(std::size_t done)> progress)
    : operation_(operation),
      request_(std::move(request)),
      feed_{request_.device, budget, {}, request_.keywords.reverse, std::move(progress)},
      of_nothing_(check_arguments(inputs)) {}

Tensor StreamedRequest::check_arguments(const ByRole<HostTensor>& inputs) {
  Chunk nothing{.first = 0, .size = 0};
  for (const Role role : streamed_roles) {
    if (!inputs[role]) continue;
    require_one_each({.shape = inputs[Role::x]->shape}, {.shape = inputs[role]->shape},
                     role == Role::keep ? "mask" : "weights");
    roles_.push_back(role);
    feed_.columns.push_back(inputs[role]->memory);
    nothing.inputs.push_back(Memory::allocate(request_.device, *inputs[role]->memory.layout, 0));
  }
  return operation_(on(nothing))[0];
}

Request StreamedRequest::on(const Chunk& chunk) const {
  Request request = request_;
  request.keywords.capacity.reset();
  for (std::size_t i = 0; i < roles_.size(); ++i)
    request.operands[roles_[i]] = Operand::of({chunk.inputs[i], {chunk.size}});
  if (chunk.output) request.out = {{*chunk.output, {chunk.size}}};
  if (chunk.count) request.allocate = [&chunk](Type, const Shape&) { return *chunk.count; };
  return request;
}

std::size_t StreamedRequest::run(const detail::Consume& consume) const {
  const Keywords& keywords = request_.keywords;
  const std::size_t room = keywords.capacity.value_or(~std::size_t{0});
  const auto within_room = [&](std::size_t first, const void* items, std::size_t count) {
    if (first < room) consume(first, items, std::min(count, room - first));
  };
  const detail::Drain drain{
      .layout = of_nothing_.memory.layout, .consume = within_room, .counted = operation_.ends_at_count()};
  if (operation_.streaming == Streaming::scan) {
    detail::Carry carry = start_carry(feed_.device, keywords.op.value_or(Op::add), result_type(), keywords.init);
    return pump(feed_, drain, [&](const Chunk& chunk) {
      carry.scan([&](Call& call) { call.read(chunk.inputs[0]); }, *chunk.output, keywords.exclusive, keywords.reverse,
                 static_cast<ScanStrategy>(operation_.strategy_of(keywords)));
    });
  }
  const auto compact = [&](const Chunk& chunk) {
    Request request = on(chunk);
    // The positions that nonzero gives would start again with each chunk.
    if (operation_.streaming == Streaming::positions) {
      const auto positions = counting<i64>(chunk.size, static_cast<i64>(chunk.first));
      request.operands[Role::keep] = std::exchange(
          request.operands[Role::x], Operand{{Type::i64}, {chunk.size}, [=](Call& call) { positions.describe(call); }});
    }
    operation_named("select")(request);
  };
  return std::min(pump(feed_, drain, compact), room);
}

Tensor StreamedRequest::run() const { return operation_.streaming == Streaming::bins ? counts() : total(); }

Tensor StreamedRequest::total() const {
  const Keywords& keywords = request_.keywords;
  const Op op = operation_.streaming == Streaming::product ? Op::mul : keywords.op.value_or(Op::add);
  detail::Carry carry = start_carry(feed_.device, op, result_type(), keywords.init);
  pump(feed_, {}, [&](const Chunk& chunk) {
    if (operation_.streaming == Streaming::reduce) {
      return carry.reduce([&](Call& call) { call.read(chunk.inputs[0]); },
                          static_cast<ReduceStrategy>(operation_.strategy_of(keywords)));
    }
    carry.reduce(Operand::of(operation_(on(chunk))[0]).describe);
  });
  copy_memory(carry.total(), of_nothing_.memory);
  return of_nothing_;
}

Tensor StreamedRequest::counts() const {
  const Memory& result = of_nothing_.memory;
  const Memory sums =
      is_half(result_type()) ? Memory::allocate(feed_.device, wide_layout(result_type()), result.size) : result;
  if (is_half(result_type())) copy_memory(result, sums);
  pump(feed_, {}, [&](const Chunk& chunk) {
    Request request = on(chunk);
    request.out = {{sums, of_nothing_.shape}};
    request.keywords.accumulate = true;
    request.keywords.dtype.reset();
    operation_(request);
  });
  if (is_half(result_type())) copy_memory(sums, result);
  return of_nothing_;
}

}  // namespace upsweep::dynamic

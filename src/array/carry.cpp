// Reduce and scan, with an initial value that is on the device.
#include "array/node.hpp"
#include "upsweep/array/chunks.hpp"
#include "upsweep/array/reduce.hpp"
#include "upsweep/array/scan.hpp"

namespace upsweep::detail {

Carry::Carry(const Device& device, const Layout& wide, Node op, const Node& init)
    : op_(std::move(op)), total_(Memory::allocate(device, wide, 1)), previous_(Memory::allocate(device, wide, 1)) {
  Call call(reduce_spec, device);
  call.with(Role::x, Node::array(previous_.slice(0, 0))).with(Role::op, op_).with(Role::init, init);
  call.into(Node::array(total_)).run();
}

void Carry::reduce(Node input, u8 strategy) {
  std::swap(total_, previous_);
  Call call(reduce_spec, total_.device);
  call.strategy = strategy;
  call.with(Role::x, std::move(input)).with(Role::op, op_).with(Role::init, Node::scalar(previous_));
  call.into(Node::array(total_)).run();
}

void Carry::scan(const Node& input, const Memory& output, bool exclusive, bool reverse, u8 strategy) {
  // The last result is no total if the scan is exclusive, or its output is narrower than its accumulator. To read the
  // chunk once more costs little beside bringing it here.
  reduce(reverse ? input.reversed() : input);
  Call call(scan_spec, total_.device);
  call.keywords = {.exclusive = exclusive, .reverse = reverse};
  call.strategy = strategy;
  call.with(Role::x, input).with(Role::op, op_).with(Role::init, Node::scalar(previous_));
  call.into(Node::array(output)).run();
}

}  // namespace upsweep::detail

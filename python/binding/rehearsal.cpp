#include "rehearsal.hpp"

#include "array/dry_run.hpp"
#include "array/memory.hpp"

namespace upsweep::python {

const Place& Rehearsal::place() {
  static const auto& checker = *new Place{Device("check"), nowhere};
  return checker;
}

void Rehearsal::add(dynamic::Call& call, const dynamic::Results& out, const dynamic::Allocate& allocate) {
  const dynamic::Call untouched = call;
  const detail::DryRun dry;
  steps_.push_back({untouched, dynamic::run(call, out, allocate), out.size()});
}

void Rehearsal::perform(const Device& device, std::span<void* const> addresses) const {
  const auto moved = [&](const detail::Memory& memory) {
    const auto address = reinterpret_cast<std::uintptr_t>(memory.address);
    auto* first = static_cast<std::byte*>(addresses[(address >> placeholder_shift) - 1]);
    return detail::unowned(device, *memory.layout, first + address % (u64{1} << placeholder_shift), memory.size);
  };
  for (const auto& [recorded, results, given] : steps_) {
    dynamic::Call call = with_moved_arrays(recorded, moved);
    call.device = device;
    dynamic::Results out;
    for (const dynamic::Tensor& each : std::span(results).first(given)) out.push_back({moved(each.memory), each.shape});
    const auto next_result = [&, &all = results, next = given](const Layout&, const Shape&) mutable {
      return moved(all[next++].memory);
    };
    dynamic::run(call, out, next_result);
  }
}

}  // namespace upsweep::python

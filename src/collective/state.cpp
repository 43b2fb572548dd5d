#include "collective/state.hpp"

#include "collective/lanes.hpp"

namespace upsweep::state {

Value arrives_last() {
  const Buffer words = declare(0);
  return from_first_subgroup("arrives_last", {Type::boolean}, [&] {
    Variable last(false);
    if_(subgroup_lane() == 0, [&] {
      last = words.atomic_update(Op::add, arrivals_word, 1, {.order = Order::acquire_release}) == group_count() - 1;
      if_(last, [&] { words.atomic_store(arrivals_word, 0); });
    });
    return Record(last.get());
  })[0];
}

}  // namespace upsweep::state

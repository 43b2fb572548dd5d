// Vectors, for the schedules of serial targets. A Value may have several components. Arithmetic works on each alike,
// and a scalar operand stands for all of them.
#pragma once

#include <functional>

#include "base/scalars.hpp"
#include "upsweep/dsl/kernel.hpp"

namespace upsweep {

/// The vectors whose component k is `body(k)`, where k is a u64 below `width`. The body is scalar code, and may read,
/// write and branch. As with the lanes of a GPU, what it does for one k must not depend on what it does for another.
Record vectorized(u32 width, const std::function<Record(Value k)>& body);
void for_each_component(u32 width, const std::function<void(Value k)>& body);

/// What scalar code would cost for each element, and whether vectors can do it in step.
struct Work {
  u32 operations = 0;  ///< An estimate of the machine's instructions.
  u32 serial = 0;      ///< Those among them that a vector does one component at a time.
  u32 widest = 1;      ///< The bytes of the widest word that it loads or stores.
};
/// Traces `body` as vectorized() would, and leaves nothing of it in the kernel.
Work work_of(const std::function<void(Value k)>& body);

u32 width_of(const Record& record);
/// 0, 1, and so on.
Value ramp(Type type, u32 width);
/// Makes each scalar a vector.
Value broadcast(Value value, u32 width);
Record broadcast(const Record& record, u32 width);

/// Component k of the result is component `pick(k)` of `a` and `b` side by side, which have one width.
using Pick = std::function<u32(u32 k)>;
Value permute(Value a, Value b, u32 width, const Pick& pick);
Record permute(const Record& a, const Record& b, u32 width, const Pick& pick);

/// `k` is taken modulo the width. A scalar is each of its own components.
Value component(Value vector, Value k);
Record component(const Record& vectors, Value k);
Value with_component(Value vector, Value k, Value value);

/// Component k is `table[indices[k] % 16]`. Both are 16 bytes, so this is one shuffle.
Value look_up(Value table, Value indices);
/// Nibble k is the nibble of `table` that nibble k of `indices` names. Both are u64, and any target has this.
Value permute_nibbles(Value table, Value indices);

/// A u64 with a bit for each component that is true.
Value mask_of(Value conditions);
constexpr u64 full_mask(u32 width) { return ~u64{0} >> (64 - width); }

/// Stores the components that have a bit in `mask` side by side, from `first` on. The rest of a whole vector's place
/// there is left undefined. The buffer holds scalars.
void store_compressed(const Buffer& buffer, Value first, Value vector, Value mask);

}  // namespace upsweep

// Any built-in operator, applied atomically to a scalar of any type.
#pragma once

#include "upsweep/dsl/buffer.hpp"

namespace upsweep {

/// Atomics start at 32 bits. This is `type` itself, or one that can stand in for it and be cast back.
Type atomic_type(Type type);

/// `buffer` itself if it has atomics, or else scratch of its size that does.
Buffer with_atomics(const Buffer& buffer);

/// Combines `value` into an element of `buffer`, which stands in for one of `type`.
void combine_atomically(Op op, Type type, const Buffer& buffer, Value index, Value value);

}  // namespace upsweep

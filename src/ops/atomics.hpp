// Any built-in operator, applied atomically to a scalar of any type.
#pragma once

#include "upsweep/dsl/kernel.hpp"

namespace upsweep {

/// Atomics start at 32 bits. This is `type` itself, or one that can stand in for it and be cast back.
Type atomic_type(Type type);

/// A buffer itself if it has atomics, or else scratch of its size that does.
struct WithAtomics {
  WithAtomics(const Target& target, const Buffer& original);

  Buffer buffer;
  Program fill;   ///< From the original.
  Program drain;  ///< Into the original.
};

/// Combines `value` into an element of `buffer`, which stands in for one of `type`. Returns what it was before.
Value combine_atomically(Op op, Type type, const Buffer& buffer, Value index, Value value, AtomicOptions options = {});

}  // namespace upsweep

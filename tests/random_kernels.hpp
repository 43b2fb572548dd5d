// Seeded kernels that between them use every opcode on every type. Each lane reads `inputs` and writes one row of
// results, as bits.
#pragma once

#include <string>
#include <vector>

#include "base/scalars.hpp"
#include "upsweep/kernels.hpp"

namespace upsweep::test {

struct RandomKernel {
  struct Column {
    std::string what;
    Type type;
    bool approximate;
  };

  Buffer inputs;
  Buffer results;
  std::vector<u64> input_bits;
  std::vector<Column> columns;
  Program program;
};

std::vector<Type> all_types();

/// With `flush`, a kernel turns its subnormals into zeros, for a device that may do so itself.
enum class Subnormals : u8 { keep, flush };

/// Every arithmetic opcode that takes `type`, on all pairs of its edge values and on random ones.
RandomKernel every_opcode_on(const Target& target, Type type, Subnormals subnormals = {});
/// A random web of exact opcodes on all types, with branches and loops.
RandomKernel random_web(const Target& target, u32 seed, Subnormals subnormals = {});
/// For a serial target: the same opcodes on vectors of `width`, and those that only vectors have.
RandomKernel vectors_of(const Target& target, Type type, u32 width);
/// Memory, atomics and subgroup instructions on `type`, arranged so that the order of lanes does not show.
RandomKernel cooperation_on(const Target& target, Type type, Subnormals subnormals = {});

}  // namespace upsweep::test

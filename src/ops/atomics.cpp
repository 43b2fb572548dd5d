#include "ops/atomics.hpp"

#include "upsweep/ops/programs.hpp"

namespace upsweep {

Type atomic_type(Type type) {
  if (size_of(type) >= 4) return type;
  return is_float(type) ? Type::f32 : integer_type(4, is_signed(type));
}

WithAtomics::WithAtomics(const Target& target, const Buffer& original) : buffer(original) {
  const Type type = original.types()[0];
  if (atomic_type(type) == type) return;
  buffer = Buffer::scratch("widened", Layout::of({atomic_type(type)}), original.size());
  fill = copy_program(target, original, buffer);
  drain = copy_program(target, buffer, original);
}

Value combine_atomically(Op op, Type type, const Buffer& buffer, Value index, Value value, AtomicOptions options) {
  if (type == Type::boolean && op == Op::add) op = Op::bit_or;  // A sum of ones could wrap to zero.
  if (op == Op::add || (!is_float(type) && op != Op::mul)) return buffer.atomic_update(op, index, value, options);
  // Bits are compared, because a NaN equals nothing and would keep the loop going for ever.
  const Monoid combine(op, buffer.types());
  const Type bits = integer_type(size_of(buffer.types()[0]));
  Variable seen(buffer.atomic_load(index));
  const auto lost_the_race = [&] {
    const Value expected = seen;
    seen = buffer.atomic_cas(index, expected, combine(expected, value)[0], options);
    return seen.get().bits_as(bits) != expected.bits_as(bits);
  };
  while_(lost_the_race, [] {});
  return seen;
}

}  // namespace upsweep

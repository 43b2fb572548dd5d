#include "collective/components.hpp"

#include "collective/lanes.hpp"

namespace upsweep {
namespace {

/// Every other component of `a` and `b` side by side, from number `parity` on.
Record alternate(const Record& a, const Record& b, u32 width, u32 parity) {
  return permute(a, b, width, [&](u32 k) { return 2 * k + parity; });
}

/// Each step joins the halves of blocks that are twice as long (Sklansky, 1960). Most stay within 128 bits, where
/// shuffles are cheapest.
Record scan_components(Record vector, const Monoid& op) {
  const u32 width = width_of(vector);
  const Record identity = broadcast(op.identity(), width);
  for (u32 half = 1; half < width; half *= 2) {
    const auto end_of_lower_half = [&](u32 k) { return (k & half) != 0 ? k / half * half - 1 : width + k; };
    vector = op(permute(vector, identity, width, end_of_lower_half), vector);
  }
  return vector;
}

}  // namespace

Record read_vector(const Source& source, Value first, u32 width) {
  return vectorized(width, [&](Value k) { return source.at(first + k); });
}

void write_vector(const Sink& sink, Value first, const Record& vectors, Cache cache) {
  const u32 width = width_of(vectors);
  for_each_component(width, [&](Value k) {
    sink.write_run(first + k, {component(vectors, k)}, {.cache = width > 1 ? cache : Cache::normal});
  });
}

Record reduce_vectors(Run vectors, const Monoid& op) {
  u32 width = width_of(vectors[0]);
  for (std::size_t count = vectors.size() / 2; count > 0; count /= 2) {
    for (std::size_t i = 0; i < count; ++i) {
      const Record &a = vectors[2 * i], &b = vectors[2 * i + 1];
      vectors[i] = op.commutative() ? op(a, b) : op(alternate(a, b, width, 0), alternate(a, b, width, 1));
    }
  }
  Record total = vectors[0];
  for (width /= 2; width > 0; width /= 2) {
    const auto part = [&](u32 which) {
      return permute(total, total, width, [&](u32 k) { return op.commutative() ? which * width + k : 2 * k + which; });
    };
    total = op(part(0), part(1));
  }
  return total;
}

// Neighbours are joined until one vector is left, so that each of its components stands for a contiguous stream. That
// vector is scanned, and the way back gives each element what comes before it (Brent and Kung, 1982).
Record scan_vectors(Run& vectors, const Monoid& op, const Record& before, bool exclusive) {
  const u32 width = width_of(vectors[0]);
  if (width == 1) {
    Record total = reduce_run(vectors, op);
    scan_run(vectors, op, before, exclusive);
    return total;
  }
  if (vectors.size() == 1) {
    const Record own = scan_components(vectors[0], op), after = op(before, own);
    const auto predecessor = [&](u32 k) { return k == 0 ? width : k - 1; };
    vectors[0] = exclusive ? permute(after, broadcast(before, width), width, predecessor) : after;
    return component(own, width - 1);
  }
  Run evens, odds, pairs;
  for (std::size_t i = 0; i < vectors.size(); i += 2) {
    evens.push_back(alternate(vectors[i], vectors[i + 1], width, 0));
    odds.push_back(alternate(vectors[i], vectors[i + 1], width, 1));
    pairs.push_back(op(evens.back(), odds.back()));
  }
  Record total = scan_vectors(pairs, op, before, true);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const Record middle = op(pairs[i], evens[i]);
    const Record even = exclusive ? pairs[i] : middle, odd = exclusive ? middle : op(middle, odds[i]);
    for (u32 half = 0; half < 2; ++half)
      vectors[2 * i + half] = permute(even, odd, width, [&](u32 k) { return (half * width + k) / 2 + k % 2 * width; });
  }
  return total;
}

Sink fields_apart(const char* name, const Types& types, u32 size) {
  std::vector<Sink> fields;
  for (const Type type : types) fields.emplace_back(Buffer::shared(name, Layout::of({type}), size));
  return Sink::unzip(fields);
}

Packer::Packer(const char* name, const Types& types, u32 most, u32 width) : count_(u64{0}) {
  for (const Type type : types) fields_.push_back(Buffer::shared(name, Layout::of({type}), most + width));
}

void Packer::append(const Record& vectors, Value mask) {
  for (std::size_t i = 0; i < fields_.size(); ++i) store_compressed(fields_[i], count_, vectors[i], mask);
  count_ += count_ones(mask);
}

Record Packer::at(Value index) const {
  Record record;
  for (const Buffer& field : fields_) record.push_back(field.load(index));
  return record;
}

}  // namespace upsweep

#include "array/call_summary.hpp"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "base/refuse.hpp"

namespace upsweep::detail {

// clang-format off
enum class CallSummary::Step : u8 {
  start, read, broadcast, constant, positions, zip, map, take, gather, strided, reversed, shifted,
  write, discard, unzip, into, built_in, monoid, init, predicate, size, update, outgrow,
};
// clang-format on

u64 field_bits(Element element, std::size_t field) {
  static_assert(std::endian::native == std::endian::little);
  u64 bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(element.bytes) + element.layout->offsets[field],
              size_of(element.layout->types[field]));
  return bits;
}

void CallSummary::start(const Device& device, std::initializer_list<u64> options, bool reverse) {
  device_ = &device;
  out_of_order_ = false;
  reversing_ = reverse;
  longest = 0;
  const auto clear = [](auto&... lists) { (lists.clear(), ...); };
  clear(slots, regions, uses, values, facts, shape_, code_, functions_, outputs_);
  note(Step::start, options);
}

void CallSummary::note(Step step, std::initializer_list<u64> details) {
  shape_.push_back(static_cast<u64>(step));
  shape_.insert(shape_.end(), details);
}

void CallSummary::note(const Layout& layout) {
  shape_.push_back(u64{layout.size} << 32 | layout.types.size());
  for (std::size_t i = 0; i < layout.types.size(); ++i) {
    shape_.push_back(u64{layout.offsets[i]} << 8 | static_cast<u64>(layout.types[i]));
  }
}

void CallSummary::note(const Lambda& lambda) {
  note(*lambda.operands);
  note(*lambda.result);
  functions_.push_back(reinterpret_cast<std::uintptr_t>(lambda.call) + lambda.origin);

  const Trace::Recording recording(trace_);
  const std::size_t operands = lambda.operands->types.size();
  fields_.clear();
  for (const Type type : lambda.operands->types) fields_.push_back(Value::from_bits(type, 0));
  fields_.resize(operands + lambda.result->types.size());
  lambda.call(lambda.function, std::span(fields_).first(operands), std::span(fields_).subspan(operands));

  const ir::Kernel& kernel = trace_.kernel();
  if (!kernel.buffers.empty() || !kernel.arguments.empty()) {
    refuse("a lambda of an operation uses a Buffer, Size or Parameter of a program",
           "pass arrays and scalars as arguments of map(), and look values up with gathered().");
  }
  code_.push_back(kernel.instructions.size());
  for (const ir::Instruction& instruction : kernel.instructions) {
    code_.push_back(static_cast<u64>(instruction.combine) << 16 | static_cast<u64>(instruction.opcode) << 8 |
                    static_cast<u64>(instruction.type));
    code_.push_back(instruction.opcode == ir::Opcode::trap ? trap_code(kernel, instruction) : instruction.immediate);
  }
  code_.insert(code_.end(), kernel.operand_pool.begin(), kernel.operand_pool.end());
  for (const Value field : fields_) code_.push_back(trace_.id_of(field));
}

void CallSummary::pass(u64 value, SizeFacts known) {
  values.push_back(value);
  facts.push_back(known);
}

void CallSummary::pass(Element element) {
  note(*element.layout);
  for (std::size_t i = 0; i < element.layout->types.size(); ++i) pass(field_bits(element, i));
}

void CallSummary::pass_length(u64 length, Classify classify) {
  // Only a reversal gains from knowing that runs end where the input does.
  const SizeFacts known{.most = classify(device_->target(), length),
                        .multiple_of = reversing_ && length % ir::vector_bytes == 0 ? ir::vector_bytes : 1};
  shape_.insert(shape_.end(), {known.most, known.multiple_of});
  pass(length, known);
  longest = std::max(longest, length);
}

CallSummary::Slot& CallSummary::use(const Memory& memory, Classify classify) {
  use_on(memory, *device_);
  const Region region = region_of(memory);
  std::size_t slot = 0;
  while (slot < slots.size() && (regions[slot].address != region.address || regions[slot].count != region.count ||
                                 slots[slot].layout != memory.layout)) {
    ++slot;
  }
  shape_.push_back(slot);
  uses.push_back(slot);
  if (slot == slots.size()) {
    slots.push_back({.layout = memory.layout});
    regions.push_back(region);
    note(*memory.layout);
    shape_.push_back(is_aligned(region, ir::vector_bytes) ? 1 : 0);
    pass_length(memory.size, classify);
  }
  return slots[slot];
}

void CallSummary::aside(Callback<> source) {
  const bool outer = std::exchange(out_of_order_, true);
  source();
  out_of_order_ = outer;
}

void CallSummary::read(const Memory& memory) {
  note(Step::read);
  Slot& slot = use(memory);
  slot.read = true;
  slot.read_out_of_order |= out_of_order_;
}

void CallSummary::broadcast(const Memory& scalar, std::size_t size) {
  note(Step::broadcast);
  use(scalar).read_out_of_order = true;
  pass_length(size);
}

void CallSummary::constant(Element value, std::size_t size) {
  note(Step::constant);
  pass(value);
  pass_length(size);
}

void CallSummary::positions(std::size_t size) {
  note(Step::positions);
  pass_length(size);
}

void CallSummary::zip(std::size_t count) { note(Step::zip, {count}); }

void CallSummary::map(const Lambda& lambda) {
  note(Step::map);
  note(lambda);
}

void CallSummary::take(const Memory& count) {
  note(Step::take);
  use(count).read_out_of_order = true;
}

void CallSummary::gather(Callback<> source, Element fill) {
  aside(source);
  note(Step::gather);
  pass(fill);
}

void CallSummary::strided(Callback<> source, std::size_t step, std::size_t size) {
  aside(source);
  note(Step::strided);
  pass(step);
  pass_length(size);
}

void CallSummary::reversed(Callback<> source) {
  const bool outer = std::exchange(reversing_, true);
  aside(source);
  reversing_ = outer;
  note(Step::reversed);
}

void CallSummary::shifted(Callback<> source, std::int64_t distance, Element fill) {
  aside(source);
  note(Step::shifted);
  pass(static_cast<u64>(distance));
  pass(fill);
}

void CallSummary::write(const Memory& memory) {
  note(Step::write);
  ++use(memory).writes;
  outputs_.push_back({memory.size, memory.layout->types.back()});
}

void CallSummary::discard(std::size_t fields) {
  note(Step::discard, {fields});
  outputs_.emplace_back();
}

void CallSummary::unzip(std::size_t count) {
  note(Step::unzip, {count});
  std::optional<u64> common;
  const std::optional<Type> last_field = outputs_.back().last_field;
  for (; count > 0; --count, outputs_.pop_back()) {
    const std::optional<u64> size = outputs_.back().size;
    if (size && common && size != common) {
      refuse(fmt::format("the outputs of unzip have {} and {} elements", *size, *common),
             "make them equal, with slice() if need be.");
    }
    if (size) common = size;
  }
  outputs_.push_back({common, last_field});
}

void CallSummary::into(const Lambda& lambda) {
  note(Step::into);
  note(lambda);
  outputs_.back().last_field.reset();
}

void CallSummary::combine(Op op, const Layout& accumulator) {
  note(Step::built_in, {static_cast<u64>(op)});
  note(accumulator);
}

void CallSummary::combine(const Lambda& lambda, Element identity, bool commutative) {
  note(Step::monoid, {commutative});
  note(lambda);
  note(*identity.layout);
  for (std::size_t i = 0; i < identity.layout->types.size(); ++i) code_.push_back(field_bits(identity, i));
}

void CallSummary::init(Element value) {
  note(Step::init);
  pass(value);
}

void CallSummary::predicate(const Lambda& lambda) {
  note(Step::predicate);
  note(lambda);
}

void CallSummary::size(std::size_t value) {
  const u64 narrow = device_->target().max_narrow_length, most = value <= narrow ? narrow : ~u64{0};
  note(Step::size, {most});
  pass(value, {.most = most});
}

void CallSummary::width(std::size_t value) {
  size(value);
  facts.back() = tuning::row_class(facts.back(), value);
  shape_.insert(shape_.end(), {facts.back().most, facts.back().multiple_of});
}

void CallSummary::update(const Memory& memory) {
  note(Step::update);
  ++use(memory, tuning::bins_class).writes;
}

void CallSummary::require_size(std::size_t output, u64 wanted, std::string_view operation,
                               std::string_view role) const {
  const u64 size = outputs_[output].size.value_or(wanted);
  if (size == wanted) return;
  refuse(fmt::format("{} writes {} element(s) to its {}, which has {}", operation, wanted, role, size),
         "pass an array of that length, or a slice() of a longer one.");
}

void CallSummary::require_holds(std::size_t output, u64 most, std::string_view operation, std::string_view what) const {
  const std::optional<Type> type = outputs_[output].last_field;
  if (!type || most <= largest_whole_number(*type)) return;
  refuse(fmt::format("{} may give {} of {}, which its output of {} cannot hold", operation, what, most, name_of(*type)),
         "give the output a wider type of integers.");
}

bool CallSummary::may_outgrow(std::size_t output, u64 most) {
  const std::optional<Type> type = outputs_[output].last_field;
  const bool may = type && most > largest_whole_number(*type);
  if (may) note(Step::outgrow, {output});
  return may;
}

void CallSummary::require_no_overlap(bool in_place_allowed, std::string_view operation) const {
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Slot& slot = slots[i];
    if (slot.writes == 0 || regions[i].count == 0) continue;
    bool clash = slot.writes > 1 || slot.read_out_of_order || (slot.read && !in_place_allowed);
    for (std::size_t j = 0; j < slots.size(); ++j) {
      clash |= j != i && overlap(regions[i], *slot.layout, regions[j], *slots[j].layout);
    }
    if (!clash) continue;
    refuse(fmt::format("an output of {} overlaps another of its arrays", operation),
           in_place_allowed ? "write to a separate array, or to exactly the array that is read in order."
                            : "write to a separate array.");
  }
}

Hash CallSummary::key() const {
  const Hash shape = hash_of(shape_), code = hash_of(code_);
  return hash_of(std::array{shape.low, shape.high, code.low, code.high});
}

Hash CallSummary::site() const { return {.low = hash_of(shape_).low, .high = hash_of(functions_).low}; }

}  // namespace upsweep::detail

// Turns scalar code into vector code, so that sources, sinks and operators are written once for all targets.
//
// The body is traced for one component, taken out of the kernel again, and replayed. Each value is then the same in
// all components, or rises by a constant from one to the next, or is any vector. An address of the second kind makes
// a contiguous access. There are no masks: a branch on which all components agree is taken in step, and any other, like
// a loop that they leave at different times or an atomic, is replayed as scalar code for one component after another.
#include <algorithm>
#include <optional>

#include "dsl/trace.hpp"
#include "dsl/vector.hpp"

namespace upsweep {
namespace {

using detail::Trace;
using ir::Opcode;

/// Scalar code of a component's number, which is its first instruction.
class Body {
 public:
  explicit Body(const std::function<Record(Value)>& body) : first(Trace::current().size()) {
    for (const Value field : body(u64{0})) results.push_back(Trace::current().id_of(field));
    partners_ = ir::match_regions(std::span(Trace::current().kernel().instructions).subspan(first));
    code_ = Trace::current().detach(first);
    end = first + static_cast<u32>(code_.size());
    varies_.resize(code_.size());
    varies_[0] = true;
    for (bool spreads = true; spreads;) spreads = spread_variation();
    strides_.emplace_back(1);
    for (u32 id = first + 1; id < end; ++id) strides_.push_back(derive_stride(id));
  }

  const ir::Instruction& instruction(u32 id) const {
    return id < first ? Trace::current().kernel().instructions[id] : code_[id - first].instruction;
  }
  std::span<const u32> operands(u32 id) const {
    return id < first ? Trace::current().kernel().operands(instruction(id)) : code_[id - first].operands;
  }
  /// Whether a value differs among the components, or they may part ways in a region.
  bool varies(u32 id) const { return id >= first && varies_[id - first]; }
  /// The `else_` or `end` that follows an `if_`, `else_` or `loop`.
  u32 partner(u32 id) const { return first + partners_[id - first]; }
  /// The position after an instruction, and after all regions that it opens.
  u32 after(u32 id) const { return opens_region(instruction(id).opcode) ? after(partner(id)) : id + 1; }

  std::optional<u64> constant(u32 id) const {
    const ir::Instruction& own = instruction(id);
    if (varies(id)) return {};
    if (own.opcode == Opcode::constant) return own.immediate;
    const std::optional<u64> bits = own.opcode == Opcode::cast ? constant(operands(id)[0]) : std::nullopt;
    return bits ? std::optional(cast_bits(own.type, instruction(operands(id)[0]).type, *bits)) : bits;
  }

  /// What an integer rises by from one component to the next, if that is a constant. It wraps as the type does.
  std::optional<u64> stride(u32 id) const { return varies(id) ? strides_[id - first] : 0; }

  u32 first;
  u32 end = 0;
  std::vector<u32> results;

 private:
  /// One pass, which tells whether it found anything new. A variable that is set in a region that varies does too.
  bool spread_variation() {
    const std::vector<bool> before = varies_;
    std::vector<u32> open;
    const auto is_varying = [&](u32 id) { return varies(id); };
    for (u32 id = first; id < end; ++id) {
      const Opcode opcode = instruction(id).opcode;
      if (opcode == Opcode::if_ || opcode == Opcode::loop) open.push_back(id);
      if (opcode == Opcode::end) open.pop_back();
      const bool parts_ways = opcode == Opcode::set && std::ranges::any_of(open, [&](u32 region) {
                                return region > operands(id)[0] && varies(region);
                              });
      const bool is_for_each = has(opcode, ir::atomic) || opcode == Opcode::print;
      if (!parts_ways && !is_for_each && std::ranges::none_of(operands(id), is_varying)) continue;
      varies_[id - first] = true;
      if (opcode == Opcode::set) varies_.at(operands(id)[0] - first) = true;
      if (opcode == Opcode::break_unless) varies_[open.back() - first] = true;
    }
    return varies_ != before;
  }

  std::optional<u64> derive_stride(u32 id) const {
    const ir::Instruction& own = instruction(id);
    if (!has(own.opcode, ir::arithmetic) || !is_integer(own.type)) return {};
    const u32 left = operands(id).front(), right = operands(id).back();
    const std::optional<u64> a = stride(left), b = stride(right);
    if (!a || !b) return {};
    switch (own.opcode) {
      case Opcode::add: return *a + *b;
      case Opcode::sub: return *a - *b;
      case Opcode::mul:
        if (const std::optional<u64> factor = constant(right)) return *a * *factor;
        if (const std::optional<u64> factor = constant(left)) return *b * *factor;
        return {};
      // A narrower operand may have wrapped between two components.
      case Opcode::cast: return size_of(own.type) <= size_of(instruction(left).type) ? a : std::nullopt;
      default: return {};
    }
  }

  std::vector<Trace::Detached> code_;
  std::vector<u32> partners_;
  std::vector<bool> varies_;
  std::vector<std::optional<u64>> strides_;
};

class Vectorizer {
 public:
  Vectorizer(const Body& body, u32 width) : body_(body), width_(width), values_(body.end - body.first) {}

  Record run() {
    values_[0] = u64{0};
    replay(body_.first + 1, body_.end);
    Record results;
    for (const u32 id : body_.results) results.push_back(broadcast(whole(id), width_));
    return results;
  }

 private:
  /// For a value that has a stride, this is its first component.
  Value held(u32 id) const { return id < body_.first ? Trace::current().value_of(id) : values_[id - body_.first]; }

  /// Component `k` of a value with a stride, where `k` may be a vector.
  Value stepped(u32 id, Value k) const {
    const Type type = held(id).type();
    const Value steps =
        emit({.opcode = Opcode::mul, .type = type}, {k.as(type), Value::from_bits(type, body_.stride(id).value())});
    return emit({.opcode = Opcode::add, .type = type}, {held(id), steps});
  }

  Value whole(u32 id) const {
    return body_.varies(id) && body_.stride(id) ? stepped(id, ramp(held(id).type(), width_)) : held(id);
  }

  void replay(u32 begin, u32 end) {
    for (u32 id = begin; id < end;) {
      const Opcode opcode = body_.instruction(id).opcode;
      const bool is_in_step = has(opcode, ir::arithmetic) || opcode == Opcode::variable || opcode == Opcode::get ||
                              opcode == Opcode::set || opcode == Opcode::load || opcode == Opcode::element ||
                              opcode == Opcode::store || opcode == Opcode::extract || opcode == Opcode::constant_word;
      if (!body_.varies(id) || is_in_step) {
        values_[id - body_.first] = in_step(id);
        ++id;
      } else {
        opcode == Opcode::if_ ? branch(id) : one_by_one(id);
        id = body_.after(id);
      }
    }
  }

  Value in_step(u32 id) const {
    ir::Instruction instruction = body_.instruction(id);
    const std::span ids = body_.operands(id);
    const bool is_vector = !body_.stride(id);
    if (is_vector && instruction.opcode == Opcode::extract && ids[1] == body_.first) return held(ids[0]);
    // An address with a stride stays a scalar.
    const bool is_access = instruction.opcode == Opcode::load || instruction.opcode == Opcode::store;
    const bool is_strided = is_vector && is_access && body_.stride(ids[0]) && held(ids[0]).type() == Type::u64;
    if (is_strided) instruction.immediate = body_.stride(ids[0]).value();
    if (is_vector) instruction.width = static_cast<u8>(width_);
    std::vector<Value> operands;
    for (const u32 each : ids)
      operands.push_back(!is_vector || (is_strided && operands.empty()) ? held(each) : whole(each));
    return Trace::current().append(instruction, operands);
  }

  /// Whether a condition is a position below a bound, so that the two ends of a vector decide it.
  bool is_bound(u32 id) const {
    const std::span sides = body_.operands(id);
    return body_.instruction(id).opcode == Opcode::less && held(sides[0]).type() == Type::u64 &&
           body_.stride(sides[0]) == 1 && !body_.varies(sides[1]);
  }

  void branch(u32 id) {
    const u32 condition = body_.operands(id)[0], middle = body_.partner(id), last = body_.after(id) - 1;
    Value in_all, in_none;
    if (is_bound(condition)) {
      const Value first = held(body_.operands(condition)[0]), bound = held(body_.operands(condition)[1]);
      in_all = first < bound && bound - first >= width_;
      in_none = first >= bound && first + width_ > first;
    } else {
      const Value mask = mask_of(held(condition));
      in_all = mask == full_mask(width_);
      in_none = mask == 0;
    }
    if_(
        in_all, [&] { replay(id + 1, middle); },
        [&] { if_(in_none, [&] { replay(middle + 1, last); }, [&] { one_by_one(id); }); });
  }

  /// Replays an instruction, with the regions that it opens, as scalar code in a loop over the components.
  void one_by_one(u32 begin) {
    const ir::Instruction& head = body_.instruction(begin);
    std::optional<Variable> result;
    if (info(head.opcode).result != ' ') result.emplace(broadcast(Value::from_bits(head.type, 0), width_));
    const auto one = [&](Value k) {
      std::vector<Value> own;
      for (u32 id = begin; id < body_.after(begin); ++id) own.push_back(one_component(id, k, begin, own));
      if (result) *result = with_component(*result, k, own[0]);
    };
    for_(u64{0}, width_, one, {.unroll = 1});
    if (result) values_[begin - body_.first] = *result;
  }

  /// `own` has the scalars of the instructions from `begin` on.
  Value one_component(u32 id, Value k, u32 begin, const std::vector<Value>& own) const {
    const ir::Instruction& instruction = body_.instruction(id);
    const std::span ids = body_.operands(id);
    const auto scalar = [&](u32 each) {
      if (each >= begin) return own[each - begin];
      if (!body_.varies(each)) return held(each);
      if (is_bound(each)) return stepped(body_.operands(each)[0], k) < held(body_.operands(each)[1]);
      return body_.stride(each) ? stepped(each, k) : component(held(each), k);
    };
    const bool on_outer_variable =
        (instruction.opcode == Opcode::get || instruction.opcode == Opcode::set) && ids[0] < begin;
    if (on_outer_variable) {
      const Value all = emit({.opcode = Opcode::get, .type = instruction.type}, {held(ids[0])});
      if (instruction.opcode == Opcode::get) return component(all, k);
      return emit(instruction, {held(ids[0]), with_component(all, k, scalar(ids[1]))});
    }
    std::vector<Value> operands;
    for (const u32 each : ids) operands.push_back(scalar(each));
    return Trace::current().append(instruction, operands);
  }

  const Body& body_;
  u32 width_;
  std::vector<Value> values_;
};

}  // namespace

Record vectorized(u32 width, const std::function<Record(Value)>& body) {
  if (width == 1) return body(u64{0});
  const Body traced(body);
  return Vectorizer(traced, width).run();
}

void for_each_component(u32 width, const std::function<void(Value)>& body) {
  vectorized(width, [&](Value k) {
    body(k);
    return Record();
  });
}

Work work_of(const std::function<void(Value)>& body) {
  constexpr u32 function_cost = 24, division_cost = 12, turns = 16;
  Trace trace;
  const Trace::Recording recording(trace);
  const Body traced([&](Value k) {
    body(k);
    return Record();
  });
  Work work;
  for (u32 id = traced.first + 1, loop_end = 0, parted_end = 0; id < traced.end; ++id) {
    const ir::Instruction& each = traced.instruction(id);
    const Opcode opcode = each.opcode;
    if (opcode == Opcode::loop) loop_end = std::max(loop_end, traced.after(id));
    if (opcode == Opcode::loop && traced.varies(id)) parted_end = std::max(parted_end, traced.after(id));
    if (!traced.varies(id) || traced.stride(id) || info(opcode).operands.starts_with('v')) continue;
    const bool is_access = has(opcode, ir::reads) || has(opcode, ir::writes);
    const bool divides = opcode == Opcode::rem || (opcode == Opcode::div && is_integer(each.type));
    const bool divides_apart = divides && (is_float(each.type) || size_of(each.type) == 8);
    const u32 cost = (has(opcode, ir::approximate) ? function_cost
                      : divides                    ? division_cost
                                                   : 1) *
                     (id < loop_end ? turns : 1);
    work.operations += cost;
    if (divides_apart || id < parted_end || has(opcode, ir::atomic) || opcode == Opcode::constant_word ||
        (is_access && !traced.stride(traced.operands(id)[0])))
      work.serial += cost;
    if (is_access) work.widest = std::max(work.widest, size_of(each.type));
  }
  return work;
}

}  // namespace upsweep

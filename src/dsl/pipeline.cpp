#include "dsl/pipeline.hpp"

#include "dsl/trace.hpp"

namespace upsweep {
namespace {

using detail::Trace;
using ir::Opcode;

/// The instructions of one turn, which have been taken out of the kernel.
class Turn {
 public:
  explicit Turn(const Block& body) : trace_(Trace::current()), first_(trace_.size()) {
    body();
    code_ = trace_.detach(first_);
    std::vector<bool> is_plain;
    for (u32 depth = 0; const auto& [instruction, operands] : code_) {
      const Opcode opcode = instruction.opcode;
      depth += opcode == Opcode::if_ || opcode == Opcode::loop ? 1 : 0;
      const auto all_are = [&, &own = operands](const std::vector<bool>& marks, bool from_outside) {
        return std::ranges::all_of(own, [&](u32 id) { return id < first_ ? from_outside : marks[id - first_]; });
      };
      const bool is_known = depth == 0 && all_are(is_plain, true);
      const bool loads_input =
          opcode == Opcode::load && trace_.kernel().buffers[instruction.buffer]->access == ir::Access::read_only;
      is_early_.push_back((is_known && loads_input) || (opcode == Opcode::element && all_are(is_early_, false)));
      is_plain.push_back(is_known &&
                         (has(opcode, ir::arithmetic) || opcode == Opcode::constant || opcode == Opcode::argument));
      depth -= opcode == Opcode::end ? 1 : 0;
    }
  }

  /// Puts back just the early loads and what finds their places, and returns what they give.
  Record load() const {
    std::vector<bool> is_needed = is_early_;
    for (std::size_t i = code_.size(); i-- > 0;) {
      for (const u32 id : code_[i].operands) {
        if (is_needed[i] && id >= first_) is_needed[id - first_] = true;
      }
    }
    std::vector<Value> values(code_.size());
    Record loaded;
    for (std::size_t i = 0; i < code_.size(); ++i) {
      if (is_needed[i]) values[i] = put_back(i, values);
      if (gives_word(i)) loaded.push_back(values[i]);
    }
    return loaded;
  }

  /// Puts back all else, with `loaded` in the place of those.
  void use(const Record& loaded) const {
    std::vector<Value> values(code_.size());
    auto next = loaded.begin();
    for (std::size_t i = 0; i < code_.size(); ++i) {
      if (gives_word(i)) values[i] = *next++;
      if (!is_early_[i]) values[i] = put_back(i, values);
    }
  }

 private:
  /// A wide load gives its words through `element`.
  bool gives_word(std::size_t i) const { return is_early_[i] && code_[i].instruction.words == 1; }

  Value put_back(std::size_t i, const std::vector<Value>& values) const {
    std::vector<Value> operands;
    for (const u32 id : code_[i].operands) operands.push_back(id < first_ ? trace_.value_of(id) : values[id - first_]);
    return trace_.append(code_[i].instruction, operands);
  }

  Trace& trace_;
  u32 first_;
  std::vector<Trace::Detached> code_;
  std::vector<bool> is_early_;
};

}  // namespace

void for_with_loads_ahead(Value begin, Value end, u32 step, const std::function<void(Value)>& body) {
  const auto turn_at = [&](Value index) { return Turn([&] { body(index); }); };
  if_(begin < end, [&] {
    RecordVariable ahead(turn_at(begin).load());
    const auto take_turn = [&](Value index) {
      const Record loaded = ahead;
      ahead = turn_at(minimum(index + step, end - step)).load();
      turn_at(index).use(loaded);
    };
    for_(begin, end, take_turn, {.step = step, .unroll = 1});
  });
}

}  // namespace upsweep

// The state at a symbol depends on all symbols before it. But what a stretch of symbols does to each state is a small
// table, and such effects compose associatively (Hillis and Steele, 1986). So a scan of the stretches' effects gives
// each its first state, and from there it steps that one state (Mytkowicz, Musuvathi and Schulte, 2014).
#include "ops/machine/machine.hpp"

#include <algorithm>

#include "dsl/trace.hpp"
#include "ops/each.hpp"
#include "ops/requirement.hpp"

namespace upsweep {
namespace {

/// A negative one lands past any end.
Value as_unsigned(Value number) { return number.as(size_of(number.type()) == 8 ? Type::u64 : Type::u32); }

/// Fills the machine's tables. With `effects`, a lane takes a whole row.
Program prepare(const Target& target, const MachineTables& given, const Machine& machine,
                const std::optional<Buffer>& effects) {
  const auto fill_cell = [&](Value symbol, Value state) {
    Variable next(state);
    RecordVariable output(zeros(given.outputs ? given.outputs->types() : Types()));
    if_(symbol < given.symbols && state < given.states, [&] {
      const Value place = state * Value(given.symbols) + symbol, entry = given.transitions.at(place)[0];
      const auto refuse = [&] {
        trap(
            "a transition leads to the state {}, which the machine does not have\nFix: number the states from 0, and "
            "give each a row.",
            entry);
      };
      if_(cast<u64>(entry) < given.states, [&] { next = entry; }, refuse);
      if (given.outputs) output = given.outputs->at(place);
    });
    machine.next.store(machine.cell(symbol, state), next);
    if (machine.outputs) machine.outputs->store(machine.cell(symbol, state), output);
    return next.get();
  };
  const auto fill_row = [&](Value symbol) {
    Variable effect(u64{0});
    const auto fill = [&](Value state) {
      const Value next = fill_cell(symbol, state);
      effect |= where(state < ir::look_up_width, next << 4 * state, 0U);
    };
    for_(u64{0}, machine.stride, fill, {.unroll = 1});
    effects->store(symbol, effect);
  };
  if (effects) return for_each_number("prepare_machine", target, effects->size(), fill_row);
  return for_each_number("prepare_machine", target, machine.next.size(),
                         [&](Value cell) { fill_cell(cell / Value(machine.stride), cell % Value(machine.stride)); });
}

}  // namespace

Value Machine::row_of(Value symbol) const {
  const Value wide = alphabet.facts().most >> 31 == 0 ? as_unsigned(symbol) : Value(cast<u64>(symbol));
  return minimum(wide, Value(alphabet).as(wide.type())).as(index_type);
}

void Machine::check(Value highest_row) const {
  trap_if(highest_row == Value(alphabet).as(index_type),
          "a symbol is negative, or is not below the {} columns of the machine's table\n"
          "Fix: give the table a column for each symbol, from 0 on.",
          alphabet);
}

Record Machine::step(Value& state, Value first) const {
  const Value before = state;
  state = next.load(first + before).as(first.type());
  return outputs ? outputs->load_record(first + before) : Record((exclusive ? before : state).as(next.types()[0]));
}

void Machine::walk(const SerialTile& tile, u32 run, Value state) const {
  Variable running(state.as(index_type)), highest(Value(0).as(index_type));
  tile.for_each_run(run, [&](Value first, u32 count) {
    Run items = symbols.read(first, count);
    Value own = running;
    for (Record& item : items) {
      const Value row = row_of(item[0]);
      highest = maximum(highest, row);
      item = step(own, cell(row, 0U));
    }
    running = own;
    sink.write_run(first, items);
  });
  check(highest);
}

Program scan_states_program(const Target& target, const Source& symbols, const MachineTables& given, const Sink& sink,
                            const ScanStatesProgramOptions& options) {
  if (symbols.types() != Types{Type::boolean}) require_integers(symbols.types(), "symbols");
  require_integers(given.transitions.types(), "the transitions");
  const bool is_small = given.states.facts().most <= ir::look_up_width;
  const Size stride = is_small ? tuning::machine_stride(target) : given.states, rows = given.symbols + 1,
             cells = rows * stride;
  const auto init = [&] {
    const Value state = options.init ? cast<u64>(options.init()[0]) : Value(u64{0});
    return Record(minimum(state, Value(given.states) - 1));
  };
  Machine machine{symbols,
                  sink,
                  init,
                  options.exclusive,
                  given.states,
                  given.symbols,
                  stride,
                  tuning::count_type(target, cells),
                  Buffer::scratch("next_states",
                                  Layout::of({is_small ? Type::u8 : tuning::count_type(target, given.states)}), cells),
                  {}};
  if (given.outputs) {
    // A bool would be tested on every load, where a byte is just moved.
    Types stored = given.outputs->types();
    std::ranges::replace(stored, Type::boolean, Type::u8);
    machine.outputs = Buffer::scratch("machine_outputs", Layout::of(stored), cells);
  }
  std::optional<Buffer> effects;
  if (is_small) effects = Buffer::scratch("effects", layout_of<u64>(), rows);

  tuning::scan_strategy(target, 0, options.strategy);
  Program program = fuse(
      {prepare(target, given, machine, effects),
       effects ? scan_few_states(target, machine, *effects, options.strategy) : scan_many_states(target, machine)});
  program.requirements.push_back({"a machine's table", 1, given.states});
  for (const Source& table : {given.transitions, given.outputs.value_or(given.transitions)})
    program.requirements.push_back({"a machine's table", given.states * given.symbols, table.capacity()});
  return requiring_room(program, "the output of scan_states", sink, symbols.capacity());
}

}  // namespace upsweep

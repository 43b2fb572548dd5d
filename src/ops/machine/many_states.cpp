// With many states, an effect is a row in memory, and a lane for each state finds one of its entries. So the work grows
// with the number of states. Unless a CPU has more cores than that, one of them just walks through the input.
#include "ops/each.hpp"
#include "ops/machine/machine.hpp"

namespace upsweep {

Program scan_many_states(const Target& target, const Machine& machine) {
  const Source& symbols = machine.symbols;
  const auto [run, length] = tuning::machine_stretch(target, symbols, machine.states);
  const Size count = maximum(ceil_div(symbols.capacity(), length), 1);
  const auto stretch_of = [&, each = length](Value index) {
    const Value begin = minimum(index * Value(each), symbols.length());
    return SerialTile{begin, minimum(begin + Value(each), symbols.length())};
  };
  // Nothing needs the effect of the last stretch.
  const Buffer effects = Buffer::scratch("effects", machine.next.id()->layout, (count - 1) * machine.states);
  const Buffer firsts = Buffer::scratch("first_states", machine.next.id()->layout, count);

  const Program find_effects = for_each_index("find_effects", target, effects.size(), [&, each = run](Value index) {
    Variable state((index % Value(machine.states)).as(machine.index_type));
    stretch_of(index / Value(machine.states)).for_each_run(each, [&](Value first, u32 symbol_count) {
      for (const Record& symbol : symbols.read(first, symbol_count))
        state = machine.next.load(machine.cell(machine.row_of(symbol[0]), state));
    });
    effects.store(index, state);
  });
  const Program find_firsts = kernel("find_first_states", target, {}, [&] {
    Variable state(machine.init()[0]);
    firsts.store(0, state);
    const auto pass = [&](Value index) {
      state = effects.load(index * Value(machine.states) + state);
      firsts.store(index + 1, state);
    };
    for_(u64{0}, count - 1, pass, {.unroll = 1});
  });
  const Program walk = for_each_index("scan_states", target, count, [&, each = run](Value index) {
    machine.walk(stretch_of(index), each, firsts.load(index));
  });
  return fuse({find_effects, find_firsts, walk});
}

}  // namespace upsweep

// What the schedules of a finite-state machine share.
#pragma once

#include "ir/facts.hpp"
#include "ops/tuning.hpp"
#include "upsweep/ops/machines.hpp"

namespace upsweep {

/// The machine's tables with a row for each symbol, in scratch or in shared memory. One more row follows them, for a
/// symbol that leaves every state as it is. It pads the input, and stands in for a symbol that is out of range.
struct Machine {
  Value cell(Value symbol, Value state) const { return symbol * Value(stride).as(symbol.type()) + state; }
  /// The symbol's row, which is the last if the machine does not have it.
  Value row_of(Value symbol) const;
  /// Traps if the highest row of some symbols is that last one.
  void check(Value highest_row) const;

  /// Moves `state` on by the symbol whose row starts at the cell `first`, and returns what is written for it.
  Record step(Value& state, Value first) const;
  /// Steps through the tile from `state`, in runs of `run` symbols, and writes the results.
  void walk(const SerialTile& tile, u32 run, Value state) const;

  Source symbols;
  Sink sink;
  Supplier init;
  bool exclusive;
  Size states;
  Size alphabet;    ///< The number of symbols.
  Size stride;      ///< The cells of a row.
  Type index_type;  ///< Numbers the cells.
  Buffer next;
  std::optional<Buffer> outputs;
};

/// For up to 16 states. Nibble s of each of `effects` is the state that its symbol leads to from state s.
Program scan_few_states(const Target& target, const Machine& machine, const Buffer& effects, ScanStrategy strategy);
Program scan_many_states(const Target& target, const Machine& machine);

}  // namespace upsweep

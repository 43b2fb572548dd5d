// Runs a finite-state machine over a sequence of symbols, as a scan.
#pragma once

#include "upsweep/array/call.hpp"

namespace upsweep {

/// Both tables have a row for each state and a column for each symbol, and may be any input.
/// `Result` is the type of a new array of results.
template <class Result = std::uint8_t>
struct StateMachine {
  std::size_t states;
  AnyInput transitions;               ///< The next state.
  std::optional<AnyInput> outputs{};  ///< What a symbol gives in a state. They are the results, if there are any.
};

struct ScanStatesOptions {
  bool exclusive = false;  ///< Gives the state that each symbol meets, and not the one that it leaves.
  std::size_t init = 0;    ///< The first state.
  ScanStrategy strategy = ScanStrategy::automatic;
  std::optional<Device> device{};  ///< Only needed where no array says which.
};

namespace detail {

template <class T>
using WithoutEnum =
    typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>, std::type_identity<T>>::type;

template <class F>
using CellOf = WithoutEnum<std::invoke_result_t<const F&, int, int>>;

/// A machine of two states may give the next as a truth value.
template <class F>
using StateOf = std::conditional_t<std::is_same_v<CellOf<F>, bool>, std::uint8_t, CellOf<F>>;

template <class Cell, class F>
Array<Cell> tabulate(const Device& device, int states, int symbols, const F& function) {
  std::vector<Cell> cells;
  for (int state = 0; state < states; ++state) {
    for (int symbol = 0; symbol < symbols; ++symbol) cells.push_back(static_cast<Cell>(function(state, symbol)));
  }
  return {device, cells};
}

extern const OpSpec scan_states_spec;

/// Gives a flat table a row for each state. It throws if that cannot be.
Node rows_for_states(const AnyInput& cells, std::size_t states);

}  // namespace detail

/// Makes the table of `next(state, symbol)`, which is an ordinary function of two ints, and runs on the host.
template <class Next>
StateMachine<detail::CellOf<Next>> state_machine(const Device& device, int states, int symbols, const Next& next) {
  return {static_cast<std::size_t>(states), detail::tabulate<detail::StateOf<Next>>(device, states, symbols, next)};
}

/// The same, with the table of `output(state, symbol)` too.
template <class Next, class Give>
StateMachine<detail::CellOf<Give>> state_machine(const Device& device, int states, int symbols, const Next& next,
                                                 const Give& output) {
  return {static_cast<std::size_t>(states), detail::tabulate<detail::StateOf<Next>>(device, states, symbols, next),
          detail::tabulate<detail::CellOf<Give>>(device, states, symbols, output)};
}

/// output[i] is the state after symbols[i], or else the machine's output for it. The output may be the symbols.
template <Input In, class Result, Output Out>
void scan_states(const In& symbols, const StateMachine<Result>& machine, const Out& output,
                 const ScanStatesOptions& options = {}) {
  detail::Call call(detail::scan_states_spec, options);
  call.of(symbols).with(detail::Role::transitions, detail::rows_for_states(machine.transitions, machine.states));
  if (machine.outputs) call.with(detail::Role::outputs, detail::rows_for_states(*machine.outputs, machine.states));
  call.with(detail::Role::init, detail::constant_node(options.init)).template run_into<Result>(output);
}

/// Returns an Array, or a Counted if the symbols have a count.
template <Input In, class Result>
[[nodiscard]] auto scan_states(const In& symbols, const StateMachine<Result>& machine,
                               const ScanStatesOptions& options = {}) {
  const detail::Fresh<Result> output;
  upsweep::scan_states(symbols, machine, output, options);
  return detail::counted_like(output, symbols);
}

}  // namespace upsweep

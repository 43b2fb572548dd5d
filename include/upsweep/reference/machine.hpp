// A finite-state machine as a plain serial loop.
#pragma once

#include "upsweep/reference/reference.hpp"

namespace upsweep::reference {

struct ScanStatesOptions {
  bool exclusive = false;
  std::size_t init = 0;
};

/// `transitions` has a row for each of `states`, and a column for each symbol. A machine's outputs are those of the
/// exclusive states.
template <class In, class Table, class Out>
void scan_states(const In& symbols, std::size_t states, const Table& transitions, Out&& output,
                 const ScanStatesOptions& options = {}) {
  detail::require_length(output.size(), symbols.size());
  const std::size_t columns = transitions.size() / states;
  for (std::size_t i = 0, state = options.init; i < symbols.size(); ++i) {
    const auto next = static_cast<std::size_t>(transitions[state * columns + static_cast<std::size_t>(symbols[i])]);
    detail::put(output, i, options.exclusive ? state : next);
    state = next;
  }
}

}  // namespace upsweep::reference

#include "upsweep/array/machine.hpp"

#include <fmt/format.h>

#include "array/dispatch.hpp"
#include "base/refuse.hpp"
#include "upsweep/ops/machines.hpp"

namespace upsweep::detail {
namespace {

void check_machine(std::size_t states, const AnyInput& transitions, const std::optional<AnyInput>& outputs,
                   const ScanStatesOptions& options) {
  const std::size_t cells = transitions.extent().size;
  if (states == 0 || cells == 0 || cells % states != 0 || transitions.extent().count) {
    refuse(fmt::format("a machine of {} state(s) has {} transition(s)", states, cells),
           "pass a whole table, with a row for each state and a column for each symbol.");
  }
  if (outputs && (outputs->extent().size != cells || outputs->extent().count))
    refuse(fmt::format("a machine has {} transitions, but {} outputs", cells, outputs->extent().size),
           "give both tables the same shape.");
  if (outputs && options.exclusive)
    refuse("a machine's outputs cannot be exclusive: each already goes by the state that its symbol meets",
           "leave exclusive out.");
  if (options.init >= states)
    refuse(fmt::format("init is the state {}, but the machine has {}", options.init, states),
           fmt::format("pass a state from 0 to {}.", states - 1));
}

}  // namespace

void run_scan_states(const Device& device, std::size_t size, std::size_t states, const AnyInput& transitions,
                     const std::optional<AnyInput>& outputs, const ScanStatesOptions& options, Walk walk) {
  check_machine(states, transitions, outputs, options);
  const std::size_t symbols = transitions.extent().size / states;
  const auto walk_all = [&](Call& call) {
    walk(call);
    call.aside([&] { transitions.describe(call); });
    if (outputs) call.aside([&] { outputs->describe(call); });
    call.init(element_of(options.init));
    call.size(states);
    call.size(symbols);
  };
  const u64 most_states = states <= ir::look_up_width ? ir::look_up_width : ~u64{0},
            most_symbols = symbols <= 256 ? 256 : ~u64{0};
  const Dispatch call(device, "scan_states",
                      {options.exclusive, most_states, most_symbols, static_cast<u64>(options.strategy)}, walk_all);
  call->require_size(0, size, "scan_states");
  if (!outputs) call->require_holds(0, states - 1, "scan_states", "a state");
  call->require_no_overlap(true, "scan_states");
  call.run([&](const CallParts& parts) {
    MachineTables tables{minimum(parts.sizes[0], most_states), minimum(parts.sizes[1], most_symbols), parts.sources[1]};
    if (outputs) tables.outputs = parts.sources[2];
    return scan_states_program(device.target(), parts.sources[0], tables, parts.sinks[0],
                               {options.exclusive, parts.init, options.strategy});
  });
}

}  // namespace upsweep::detail

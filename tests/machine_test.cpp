#include "upsweep/reference/machine.hpp"

#include "support.hpp"

namespace upsweep::test {
namespace {

class Machines : public OnDevice {
 protected:
  /// Each symbol rotates or mirrors the states, so that no mistake is forgotten further on.
  static auto dihedral(int states) {
    return [states](int state, int symbol) { return symbol % 3 == 0 ? states - 1 - state : (state + symbol) % states; };
  }

  template <class Symbol>
  void expect_states(int states, int alphabet, std::size_t size, const ScanStatesOptions& options = {}) const {
    const auto symbols = random_vector(size, [&](u32 word) { return static_cast<Symbol>(word % alphabet); });
    std::vector<int> table, expected(size);
    for (int cell = 0; cell < states * alphabet; ++cell)
      table.push_back(dihedral(states)(cell / alphabet, cell % alphabet));
    reference::scan_states(symbols, states, table, expected, {options.exclusive, options.init});
    const Guarded<int> out(device, size, 1);
    scan_states(upload(device, symbols, 3), state_machine(device, states, alphabet, dihedral(states)), out.array,
                options);
    EXPECT_TRUE(same(out.values(), expected)) << states << " states, " << size << " symbols";
  }
};
INSTANTIATE_ON(Machines, all_devices());

TEST_P(Machines, MatchTheReferenceAtEverySize) {
  for (const std::size_t size : sizes()) expect_states<u8>(13, 7, std::min(size, 20 * medium_size()));
  for (const ScanStrategy strategy : strategies())
    expect_states<u8>(16, 256, medium_size(), {.exclusive = true, .init = 15, .strategy = strategy});
}

TEST_P(Machines, MayHaveAnyNumberOfStatesAndSymbols) {
  expect_states<bool>(1, 2, 100);
  expect_states<std::int16_t>(2, 300, medium_size());
  for (const std::size_t size : {std::size_t{0}, std::size_t{1}, medium_size()})
    expect_states<i64>(17, 4, size, {.init = 16});
  expect_states<i64>(300, 2, 3000, {.exclusive = true});
}

TEST_P(Machines, GiveOutputsInPlaceUpToALengthOnTheDevice) {
  const auto quoted = [](int state, int symbol) { return state != static_cast<int>(symbol == '"'); };
  const auto blanked = [](int state, int symbol) {
    return state == 1 && symbol != '"' ? '_' : static_cast<char>(symbol);
  };
  const std::string text = R"(a "b c" d "e f")";
  const Array<char> in(device, std::vector(text.begin(), text.end()));
  scan_states(take(in, Scalar<i64>(device, 12)), state_machine(device, 2, 128, quoted, blanked), in);
  const std::vector<char> out = in.to_vector();
  EXPECT_EQ(std::string(out.begin(), out.end()), R"(a "___" d "_ f")");
}

TEST_P(Machines, TrapOnASymbolOrAStateThatTheyLack) {
  for (const int states : {2, 20}) {
    const auto trap_of = [&](int symbol, const auto& next) {
      const Array<int> symbols(device, {0, symbol, 1});
      return error_of(ErrorKind::trap,
                      [&] { scan_states(symbols, state_machine(device, states, 3, next)).to_vector(); });
    };
    for (const int symbol : {3, -1})
      EXPECT_TRUE(mentions(trap_of(symbol, dihedral(states)), {"not below the 3 columns"}));
    EXPECT_TRUE(mentions(trap_of(0, [](int, int) { return 99; }), {"leads to the state 99"}));
  }
}

TEST(MachineErrors, NameTheirCause) {
  const Device device("check");
  const Array<u8> symbols(device, {0, 1}), table(device, {0, 1, 1, 0});
  const auto refusal = [&](const StateMachine<>& machine, const ScanStatesOptions& options = {}) {
    return error_of(ErrorKind::argument, [&] { (void)scan_states(symbols, machine, options); });
  };
  EXPECT_TRUE(mentions(refusal({3, table}), {"3 state(s) has a table of 4 element(s)"}));
  EXPECT_TRUE(mentions(refusal({2, table, symbols}), {"(2, 2), and the outputs (2, 1)"}));
  EXPECT_TRUE(mentions(refusal({2, table, table}, {.exclusive = true}), {"cannot be exclusive"}));
  EXPECT_TRUE(mentions(refusal({2, table}, {.init = 2}), {"from 0 to 1"}));
  EXPECT_TRUE(mentions(refusal({300, constant(0, 600)}), {"u8", "299"}));
}

}  // namespace
}  // namespace upsweep::test

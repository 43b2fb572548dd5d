// Tokenizing as three operations: the lexer's machine marks where tokens start, a scan numbers the lines, and a select
// keeps the position and line of each start.
#pragma once

#include "lexer.hpp"
#include "upsweep/upsweep.hpp"

namespace lexer {

/// Takes a text of under 4 GiB.
struct Tokenizer {
  explicit Tokenizer(const upsweep::Array<std::uint8_t>& input) : text(input) {}

  void run() const {
    using namespace upsweep;
    scan_states(text, machine, starts);
    scan(map([](auto byte) { return byte == '\n'; }, text), lines, {.init = 1});
    const auto is_token = map(starts_no_comment, starts, text, shifted(text, -1));
    select(zip(counting<std::uint32_t>(text.size()), lines), is_token, tokens.items, tokens.count);
  }

  upsweep::Array<std::uint8_t> text;
  upsweep::StateMachine<bool> machine = upsweep::state_machine(text.device(), state_count, 256, next, starts_token);
  upsweep::Array<bool> starts{text.device(), text.size()};
  upsweep::Array<std::uint32_t> lines{text.device(), text.size()};
  upsweep::Counted<Token> tokens{{text.device(), text.size()}, upsweep::Scalar<std::int64_t>(text.device())};
};

}  // namespace lexer

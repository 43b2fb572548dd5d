// Tokenizing as two operations: the lexer's machine marks where tokens start, and a select of a scan keeps the position
// and the line of each start. The scan that numbers the lines is never stored.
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
    const auto lines = scanned(map([](auto byte) { return cast<std::uint32_t>(byte == '\n'); }, text), {.init = 1});
    const auto is_token = map(starts_no_comment, starts, text, shifted(text, -1));
    select(zip(counting<std::uint32_t>(text.size()), lines), is_token, tokens.items, tokens.count);
  }

  upsweep::Array<std::uint8_t> text;
  upsweep::StateMachine<bool> machine = upsweep::state_machine(text.device(), state_count, 256, next, starts_token);
  upsweep::Array<bool> starts{text.device(), text.size()};
  upsweep::Counted<Token> tokens{{text.device(), text.size()}, upsweep::Scalar<std::int64_t>(text.device())};
};

}  // namespace lexer

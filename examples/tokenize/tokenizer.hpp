// Tokenizing in two passes over the text: a scan that finds the context of each byte, and a select of those that
// start a token.
#pragma once

#include "effects.hpp"
#include "upsweep/upsweep.hpp"

namespace lexer {

/// Takes a text of under 4 GiB and up to most_lines lines.
struct Tokenizer {
  explicit Tokenizer(const upsweep::Array<std::uint8_t>& input) : text(input) {}

  void run() const {
    using namespace upsweep;
    const auto effects = map(effect_of_byte, gathered(moves, text), text);
    scan(effects, into(contexts, context_of), monoid(compose, no_effect), {.exclusive = true});

    const auto starts = map(starts_here, contexts, gathered(starting_states, text), text, shifted(text, -1));
    select(map(token_at, counting<std::uint32_t>(text.size()), contexts), starts, tokens.items, tokens.count);
  }

  upsweep::Array<std::uint8_t> text;
  upsweep::Array<std::uint64_t> moves{text.device(), Tables().moves};
  upsweep::Array<std::uint16_t> starting_states{text.device(), Tables().starting_states};
  upsweep::Array<std::uint32_t> contexts{text.device(), text.size()};
  upsweep::Counted<Token> tokens{{text.device(), text.size()}, upsweep::Scalar<std::int64_t>(text.device())};
};

}  // namespace lexer

// The tokenizer as CUB's users would write it: a scan of what each stretch of text does to every state and to the
// line number, and then a select.
#pragma once

#include <cstdint>
#include <tuple>

#include "../examples/tokenize/lexer.hpp"

namespace lexer {

/// What a stretch of text does. Nibble s of `moves` is the state that it leaves, if it is entered in state s.
template <class Moves, class Count>
struct Effect {
  Moves moves;
  Count newlines;
};

constexpr Effect<std::uint64_t, std::uint32_t> no_effect{0xCBA9876543210, 0};

constexpr auto compose = [](auto first, auto second) {
  auto moves = first.moves & 0;
  for (int s = 0; s < state_count; ++s) moves |= (second.moves >> 4 * (first.moves >> 4 * s & 15) & 15) << 4 * s;
  return Effect{moves, first.newlines + second.newlines};
};

constexpr auto effect_of_byte = [](auto moves, auto byte) { return Effect{moves, byte == '\n'}; };

/// What the first pass keeps for each byte: its line, and the state that it meets.
constexpr auto context_of = [](auto before) { return (before.newlines + 1) << 4 | (before.moves & 15); };

constexpr auto starts_here = [](auto context, auto starting_states, auto byte, auto following) {
  const auto opens_comment = byte == '/' && (following == '/' || following == '*');
  return (starting_states >> (context & 15) & 1) != 0 && !opens_comment;
};

constexpr auto token_at = [](auto position, auto context) { return std::tuple{position, context >> 4}; };

}  // namespace lexer

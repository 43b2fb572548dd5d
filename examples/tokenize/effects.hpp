// The lexer's state at a byte depends on all bytes before it. But what a stretch of text does to each possible state
// is a small table, and such tables compose associatively, so a scan can find every state at once.
// These lambdas are plain C++: they run on the host as they do in a kernel.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "lexer.hpp"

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
constexpr std::uint32_t most_lines = (1U << 28) - 1;

constexpr auto starts_here = [](auto context, auto starting_states, auto byte, auto following) {
  const auto opens_comment = byte == '/' && (following == '/' || following == '*');
  return (starting_states >> (context & 15) & 1) != 0 && !opens_comment;
};

constexpr auto token_at = [](auto position, auto context) { return std::tuple{position, context >> 4}; };

/// The lexer, as tables indexed by a byte.
struct Tables {
  std::array<std::uint64_t, 256> moves{};
  std::array<std::uint16_t, 256> starting_states{};

  constexpr Tables() {
    for (int c = 0; c < 256; ++c) {
      for (int s = 0; s < state_count; ++s) {
        moves[c] |= std::uint64_t{next(static_cast<State>(s), c)} << 4 * s;
        if (starts_token(static_cast<State>(s), c)) starting_states[c] |= 1U << s;
      }
    }
  }
};

}  // namespace lexer

// A lexer for C and C++, as a state machine that is small enough to compose in registers.
//
// A token is a word, a number, a string or character literal with its escapes, or one punctuation byte. Comments and
// white space are skipped. Bytes above 127 count as letters. A literal that is not closed ends with its line.
//
//   Digit separators  1'000 is one number, as is 1.5e-3. The dot of .5 is punctuation.
//   Raw strings       are not known: R"(a)" is the word R and an ordinary string, which ends at the first quote or
//                     newline. Any other prefix or suffix is a word of its own too.
//   Line splices      continue a literal or a // comment. Elsewhere the backslash is punctuation and splits a token.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>

namespace lexer {

// clang-format off
enum State : std::uint8_t {
  code, word, number, exponent, slash, line_comment, line_splice, block_comment, block_star,
  string, string_escape, character, character_escape, state_count
};
// clang-format on

constexpr bool is_digit(int c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(int c) { return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$' || c > 127; }
constexpr bool is_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// The state after byte `c`, if it goes on with what `state` has begun; otherwise state_count.
constexpr State continued(int state, int c) {
  switch (state) {
    case word: return is_letter(c) || is_digit(c) ? word : state_count;
    case exponent: return c == '+' || c == '-' ? number : continued(number, c);
    case number:
      if ((c | 32) == 'e' || (c | 32) == 'p') return exponent;
      return is_letter(c) || is_digit(c) || c == '.' || c == '\'' ? number : state_count;
    case slash: return c == '/' ? line_comment : c == '*' ? block_comment : state_count;
    case line_comment: return c == '\n' ? code : c == '\\' ? line_splice : line_comment;
    case line_splice: return c == '\r' || c == '\\' ? line_splice : line_comment;
    case block_comment: return c == '*' ? block_star : block_comment;
    case block_star: return c == '/' ? code : continued(block_comment, c);
    case string: return c == '"' || c == '\n' ? code : c == '\\' ? string_escape : string;
    case string_escape: return c == '\r' ? string_escape : string;
    case character: return c == '\'' || c == '\n' ? code : c == '\\' ? character_escape : character;
    case character_escape: return c == '\r' ? character_escape : character;
    default: return state_count;
  }
}

constexpr State next(int state, int c) {
  if (continued(state, c) != state_count) return continued(state, c);
  return is_letter(c)  ? word
         : is_digit(c) ? number
         : c == '/'    ? slash
         : c == '"'    ? string
         : c == '\''   ? character
                       : code;
}

/// Whether `c` starts a token, unless it turns out to open a comment.
constexpr bool starts_token(int state, int c) { return continued(state, c) == state_count && !is_space(c); }

/// This is plain C++, so it runs on the host as it does in a kernel.
constexpr auto starts_no_comment = [](auto starts, auto byte, auto following) {
  return (starts & !((byte == '/') & ((following == '/') | (following == '*')))) != 0;
};

struct Token {
  std::uint32_t position;
  std::uint32_t line;

  friend bool operator==(const Token&, const Token&) = default;
};

/// The fastest loop on one core that we know, to check and to time against: it has no branch, and its state moves by
/// one shift.
class SerialLexer {
 public:
  constexpr SerialLexer() {
    for (int c = 0; c < 256; ++c) {
      for (int state = 0; state < state_count; ++state) {
        moves[c] |= std::uint64_t{next(state, c)} << 4 * state;
        if (starts_token(state, c)) starting_states[c] |= 1U << state;
      }
    }
  }

  /// `tokens` has room for one more than there are bytes. Returns how many there are.
  std::size_t run(const std::string& text, Token* tokens) const {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.c_str());
    std::size_t count = 0;
    for (std::uint32_t i = 0, size = text.size(), state = code, line = 1; i < size; ++i) {
      tokens[count] = std::bit_cast<Token>(std::uint64_t{line} << 32 | i);  // One store, not two.
      count += starts_no_comment(starting_states[bytes[i]] >> state & 1, bytes[i], bytes[i + 1]);
      state = moves[bytes[i]] >> 4 * state & 15;
      line += bytes[i] == '\n';
    }
    return count;
  }

  std::array<std::uint64_t, 256> moves{};            ///< Nibble s is the state after a byte that meets state s.
  std::array<std::uint16_t, 256> starting_states{};  ///< Bit s says whether the byte starts a token there.
};

}  // namespace lexer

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

#include <cstdint>
#include <string_view>
#include <vector>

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
constexpr State continued(State state, int c) {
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

constexpr State next(State state, int c) {
  if (continued(state, c) != state_count) return continued(state, c);
  return is_letter(c)  ? word
         : is_digit(c) ? number
         : c == '/'    ? slash
         : c == '"'    ? string
         : c == '\''   ? character
                       : code;
}

/// Whether `c` starts a token, unless it turns out to open a comment.
constexpr bool starts_token(State state, int c) { return continued(state, c) == state_count && !is_space(c); }

struct Token {
  std::uint32_t position;
  std::uint32_t line;

  friend bool operator==(const Token&, const Token&) = default;
};

/// The plain loop, to check against.
inline std::vector<Token> tokenize_serially(std::string_view text) {
  std::vector<Token> tokens;
  State state = code;
  for (std::uint32_t position = 0, line = 1; position < text.size(); ++position) {
    const int c = static_cast<unsigned char>(text[position]);
    if (state == slash && (c == '/' || c == '*')) tokens.pop_back();
    if (starts_token(state, c)) tokens.push_back({position, line});
    state = next(state, c);
    if (c == '\n') ++line;
  }
  return tokens;
}

}  // namespace lexer

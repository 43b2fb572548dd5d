#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/refuse.hpp"
#include "columns.hpp"

namespace upsweep::cli {
namespace {

using catalog::HostArray;
using dynamic::Number;

constexpr std::string_view digits = "0123456789", blanks = " \t\f\v";

template <class T>
std::optional<Number> parse_as(std::string_view word) {
  T value{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  return error == std::errc() && end == word.end() ? std::optional(Number::of(value)) : std::nullopt;
}

bool is_whole(std::string_view word) {
  return word.find_first_not_of(digits, word.find_first_of("+-") == 0 ? 1 : 0) == word.npos;
}

std::optional<Number> try_number(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  if (!is_whole(word)) return parse_as<double>(word);
  const std::optional<Number> signed_number = parse_as<i64>(word);
  return signed_number ? signed_number : parse_as<u64>(word);
}

/// Whether a word could head a column: it is no number nor a mark for a missing one, and a letter comes before any
/// digit in it.
bool is_label(std::string_view word) {
  const std::string_view start = word.substr(0, word.find_first_of(digits));
  const bool lettered = std::ranges::any_of(start, [](unsigned char each) { return std::isalpha(each) != 0; });
  constexpr std::array<std::string_view, 7> missing{"NA", "N/A", "n/a", "NULL", "null", "None", "-"};
  return !try_number(word) && std::ranges::count(missing, word) == 0 && !is_error_cell(word) &&
         (start.size() == word.size() || lettered);
}

void split(std::string_view line, std::vector<std::string_view>& words) {
  words.clear();
  for (std::size_t start = 0; (start = line.find_first_not_of(blanks, start)) != line.npos;
       start += words.back().size()) {
    words.push_back(line.substr(start, line.find_first_of(blanks, start) - start));
  }
}

/// The part of a line before its comment. What programs write in place of a number starts none.
std::string_view uncommented(std::string_view line) {
  const std::size_t mark = line.find('#');
  if (mark == line.npos) return line;
  std::vector<std::string_view> words;
  split(line.substr(mark), words);
  const bool is_prose = words.size() > 1 && is_label(words[1]) && !is_error_cell(words[1]);
  const bool is_from_windows =
      line.substr(0, mark).ends_with("1.") && (words[0].starts_with("#IN") || words[0].substr(1).starts_with("QNAN"));
  return line.substr(0, (is_error_cell(words[0]) && !is_prose) || is_from_windows ? mark + words[0].size() : mark);
}

/// Calls `body(number, words)` on each line that has any, but a header, and returns the number of words in that.
std::size_t for_each_line(std::string_view text,
                          const std::function<void(std::size_t, std::span<const std::string_view>)>& body) {
  std::vector<std::string_view> words;
  bool first = true;
  std::size_t header = 0, labels = 0;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line(text.begin(),
                                std::ranges::find_if(text, [](char each) { return each == '\n' || each == '\r'; }));
    text.remove_prefix(std::min(line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1), text.size()));
    split(uncommented(line), words);
    if (words.empty()) continue;
    header = std::exchange(first, false) && std::ranges::all_of(words, is_label) ? number : 0;
    header == 0 ? body(number, words) : void(labels = words.size());
  }
  if (header != 0) {
    refuse(fmt::format("line {} has no number, and none follows it", header),
           "put spaces between numbers; an empty array is an empty file.");
  }
  return labels;
}

}  // namespace

bool is_error_cell(std::string_view word) {
  // These are Excel's in English, and the commonest in German, French, Spanish, Italian, Portuguese and Dutch.
  constexpr std::string_view cells =
      " #N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #FIELD! #BLOCKED! #CONNECT! #BUSY! #UNKNOWN!"
      " #GETTING_DATA #ERROR! #NV #WERT! #BEZUG! #ZAHL! #VALEUR! #NOM? #NOMBRE! #N/D #VALOR! #VALORE! #RIF! #NOME?"
      " #N/B #WAARDE! #DEEL/0! #VERW! #NAAM? #GETAL! ";
  const std::string_view cell = word.substr(0, word.find_first_of(",;"));
  return cell.starts_with("#¡") || cell.starts_with("#¿") ||
         (cell.starts_with('#') && cells.find(fmt::format(" {} ", cell)) != cells.npos);
}

std::string quoted(std::string_view text) {
  constexpr std::size_t longest = 30;
  std::string shown;
  for (const unsigned char each : text.substr(0, longest)) {
    shown += each >= ' ' && each <= '~' ? std::string(1, static_cast<char>(each)) : fmt::format("\\x{:02x}", each);
  }
  return fmt::format("'{}{}'", shown, text.size() > longest ? "..." : "");
}

Number parse_number(std::string_view word, std::string_view place, bool may_be_row) {
  if (const std::optional<Number> number = try_number(word)) return *number;
  const std::string found = fmt::format("{} has {}", place, quoted(word));
  if (is_error_cell(word))
    refuse(found + ", a spreadsheet's mark for an error", "correct that cell, or remove its row.");
  const bool has_digits = word.find_first_of(digits) != word.npos;
  if (has_digits && is_whole(word)) refuse(found + ", which needs more than 64 bits", "add '.0' if it may be rounded.");
  if (has_digits && word.find_first_of(",;") != word.npos) {
    refuse(found + ", with a comma or semicolon",
           may_be_row ? "write decimals with a point and no thousands separator, and put spaces between numbers; or "
                        "pass --column and a name, once for each input that is CSV."
                      : "write one number, with a decimal point and no thousands separator.");
  }
  refuse(found + ", which is not a number that 64 bits hold", "correct or remove it, or start a comment with '#'.");
}

HostArray parse_text(std::string_view text, const TextOptions& options) {
  const bool table = options.table;
  if (text.starts_with("PK\3\4")) {
    refuse("it is a zip archive, such as NumPy's .npz or a spreadsheet",
           "unzip a .npz, which gives a .npy file for each array; save a spreadsheet as CSV, and pass --column.");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (std::ranges::any_of(text, [](unsigned char each) { return each < '\t' || (each > '\r' && each < ' '); })) {
    refuse("it is neither .npy nor plain text",
           "for binary data pass --raw and its type, such as --raw u8; save UTF-16 text as UTF-8; unpack an archive.");
  }
  std::vector<Number> numbers;
  std::vector<std::size_t> negative_zeros;
  std::size_t rows = 0, columns = 0, line_with_negative = 0, line_with_huge = 0;
  bool real = false;
  const auto add_row = [&](std::size_t line, std::span<const std::string_view> words) {
    if (rows++ == 0) columns = words.size();
    for (const std::string_view word : words) {
      const std::optional<Number> parsed = try_number(word);
      const Number& number =
          numbers.emplace_back(parsed ? *parsed : parse_number(word, fmt::format("line {}", line), !options.column));
      real |= number.type == Type::f64;
      if (number.bits == 0 && word.starts_with('-')) negative_zeros.push_back(numbers.size() - 1);
      if (number.type == Type::u64) line_with_huge = line;
      if (number.type == Type::i64 && static_cast<i64>(number.bits) < 0) line_with_negative = line;
    }
    if (table && words.size() != columns) {
      refuse(fmt::format("line {} has {} number(s), but the first has {}", line, words.size(), columns),
             "for a table, give every line the same number of columns.");
    }
  };
  if (options.column) {
    for_each_cell(text, options, [&](std::size_t line, std::string_view cell) { add_row(line, {&cell, 1}); });
  } else if (for_each_line(text, add_row) > 1 && columns > 1 && !table) {
    options.warn(
        fmt::format("its {} columns are read as one sequence\nFix: for just one, pass "
                    "--column NAME; for each apart, --axis 0.",
                    columns));
  }
  if (!real && line_with_huge != 0 && line_with_negative != 0) {
    refuse(fmt::format("no integer type holds both the large number on line {} and the negative one on line {}",
                       line_with_huge, line_with_negative),
           "add '.0' to one if they may be rounded.");
  }
  HostArray array(real                  ? Type::f64
                  : line_with_huge != 0 ? Type::u64
                                        : Type::i64,
                  table ? catalog::Shape{rows, columns} : catalog::Shape{numbers.size()});
  for (std::size_t i = 0; i < numbers.size(); ++i)
    array.set(i, cast_bits(array.type, numbers[i].type, numbers[i].bits));
  for (const std::size_t i : negative_zeros) array.set(i, real ? detail::to_bits(-0.0) : 0);
  return array;
}

std::string element_text(const HostArray& array, std::size_t index) {
  return visit_type(array.type, [&]<class T>(T) {
    const auto value = +detail::from_bits<T>(array.bits(index));
    const std::string text = isnan(value) ? "nan" : fmt::to_string(value);
    return is_float(array.type) && is_whole(text) ? text + ".0" : text;
  });
}

void print_text(std::FILE* file, std::span<const HostArray> columns) {
  for (std::size_t i = 0; i < columns[0].size() && std::ferror(file) == 0; ++i) {
    for (const HostArray& column : columns)
      std::fputs((element_text(column, i) + (&column == &columns.back() ? '\n' : ' ')).c_str(), file);
  }
}

}  // namespace upsweep::cli

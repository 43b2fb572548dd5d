#include "columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <strings.h>

#include <algorithm>

#include "base/refuse.hpp"

namespace upsweep::cli {
namespace {

/// A space stands for any run of spaces. It comes last, after one that splits nothing, since names have spaces too.
constexpr std::string_view separators = "\t;,\n ";

using Cells = std::vector<std::string>;

/// The rest of a text, and the number of the line that it starts with.
struct Rows {
  bool at_line_end() const { return text.empty() || text[0] == '\n' || text[0] == '\r'; }

  char take() {
    const char taken = text[0];
    text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
    line += taken == '\n' || taken == '\r' ? 1 : 0;
    return taken;
  }

  void skip_line() {
    while (!at_line_end()) take();
    if (!text.empty()) take();
  }

  /// Returns false if the text ends before the closing quote.
  bool take_quoted(std::string& cell) {
    for (take(); !text.empty();) {
      const char next = take();
      if (next == '"' && !text.starts_with('"')) return true;
      cell += next == '"' ? take() : next;
    }
    return false;
  }

  /// The cells of the next row, without the spaces around them. There are none if a quote is left open.
  Cells take_row(char separator) {
    Cells cells;
    while (true) {
      while (text.starts_with(' ')) take();
      if (separator == ' ' && at_line_end() && !cells.empty()) break;
      std::string& cell = cells.emplace_back();
      if (text.starts_with('"') && !take_quoted(cell)) return {};
      while (!at_line_end() && text[0] != separator) cell += take();
      cell.erase(cell.find_last_not_of(" \t") + 1).erase(0, cell.find_first_not_of(" \t"));
      if (at_line_end()) break;
      take();
    }
    skip_line();
    return cells;
  }

  std::string_view text;
  std::size_t line = 1;
};

bool is_blank(std::span<const std::string> cells) { return std::ranges::all_of(cells, &std::string::empty); }

bool differ_in_case_at_most(const std::string& a, const std::string& b) {
  return strcasecmp(a.c_str(), b.c_str()) == 0;
}

/// Where no column has just that name, those that have it in another case get it.
bool find_name(Cells& names, const std::string& name) {
  if (std::ranges::count(names, name) > 0) return true;
  std::ranges::replace_if(names, [&](const std::string& each) { return differ_in_case_at_most(each, name); }, name);
  return std::ranges::count(names, name) > 0;
}

bool labels_totals(const std::string& cell) {
  constexpr std::array labels{"total", "totals", "total:", "grand total", "subtotal", "sum"};
  return std::ranges::any_of(labels, [&](const char* label) { return differ_in_case_at_most(cell, label); });
}

struct ColumnNames {
  char separator;
  Cells names;
};

/// Passes over blank lines, comments and Excel's "sep=" to the line that has the names.
ColumnNames take_header(Rows& rows, const std::string& name) {
  for (; !rows.text.empty(); rows.skip_line()) {
    Cells most;
    for (const char separator : separators) {
      Rows rest = rows;
      Cells names = rest.take_row(separator);
      const bool is_comment =
          rows.text.starts_with('#') && !name.starts_with('#') && (separator == ' ' || rows.text.starts_with("# "));
      if (!is_comment && (names.size() > 1 || separator == '\n') && find_name(names, name)) {
        rows = rest;
        return {separator, names};
      }
      if (names.size() > most.size() && (separator != ' ' || most.size() < 2)) most = std::move(names);
    }
    if (is_blank(most) || rows.text.starts_with('#') || rows.text.starts_with("sep=")) continue;
    most.resize(std::min<std::size_t>(most.size(), 20));
    std::ranges::transform(most, most.begin(), [](const std::string& each) { return cli::quoted(each); });
    refuse(fmt::format("no column is called {}: line {} has {}", cli::quoted(name), rows.line, fmt::join(most, ", ")),
           "pass one of those to --column. The first line of a table must name its columns.");
  }
  refuse(fmt::format("no line names a column {}", cli::quoted(name)), "start the table with the names of its columns.");
}

}  // namespace

void for_each_cell(std::string_view text, const TextOptions& options,
                   const std::function<void(std::size_t, std::string_view)>& body) {
  const std::string& name = options.column.value();
  Rows rows{text};
  auto [separator, names] = take_header(rows, name);
  if (std::ranges::count(names, name) > 1)
    refuse(fmt::format("several columns are called {}", cli::quoted(name)), "rename all but one of them.");
  const auto column = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  const std::size_t widest = names.size();
  while (names.size() > column + 1 && names.back().empty()) names.pop_back();  // A separator may end the line.

  std::size_t line_of_totals = 0, first_empty_line = 0, skipped_line = 0;
  while (!rows.text.empty()) {
    const Rows start = rows;
    const Cells cells = rows.take_row(separator);
    const bool fits =
        cells.size() >= names.size() && is_blank(std::span(cells).subspan(std::min(widest, cells.size())));
    // A row may start with a '#' too, as with "#12" or "#N/A".
    const bool is_comment = start.text.starts_with('#') && (!fits || (column == 0 && !is_error_cell(cells[0])));
    if (is_comment) {
      rows = start;
      rows.skip_line();
    } else if (cells.empty()) {
      refuse(fmt::format("a quote in the row of line {} is never closed", start.line), "close it, or double it.");
    } else if (is_blank(cells)) {
      // Spreadsheets write such rows as spacers, and pandas and Polars for a row that has no values.
      if (first_empty_line == 0 && (names.size() == 1 || !start.at_line_end())) first_empty_line = start.line;
    } else {
      skipped_line = first_empty_line;
      if (!fits) {
        refuse(fmt::format("line {} has {} cell(s), but there are {} columns", start.line, cells.size(), names.size()),
               "give it a cell for each, and put quotes round those that hold a separator.");
      }
      if (cells[column].empty())
        refuse(fmt::format("line {} has nothing under {}", start.line, cli::quoted(name)),
               "fill it in, or remove the row.");
      body(start.line, cells[column]);
      line_of_totals = std::ranges::any_of(cells, labels_totals) ? start.line : 0;
    }
  }
  if (skipped_line != 0) {
    options.warn(
        fmt::format("line {} is an empty row, and is left out, so the rows after it count as earlier ones\n"
                    "Fix: fill it in, if its values are missing.",
                    skipped_line));
  }
  if (line_of_totals != 0) {
    options.warn(fmt::format("line {} looks like a row of totals, but is read as data\nFix: remove it, if it is one.",
                             line_of_totals));
  }
}

}  // namespace upsweep::cli

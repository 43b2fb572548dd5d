// Numbers as text.
#pragma once

#include <cstdio>

#include "catalog/problem.hpp"

namespace upsweep::cli {

/// An i64, a u64 if it is too large for that, or an f64. Throws if `word` is none of them, saying where it stands.
dynamic::Number parse_number(std::string_view word, std::string_view place, bool may_be_row = false);

/// Whether it is what a spreadsheet shows in place of a number, such as "#N/A", and so no comment.
bool is_error_cell(std::string_view word);

struct TextOptions {
  bool table = false;                   ///< Each line is a row.
  std::optional<std::string> column{};  ///< The text is CSV or TSV, of which just this column is read.
  /// This is told of what is read in a way that may not be meant.
  std::function<void(const std::string&)> warn = [](const std::string& /*message*/) {};
};

/// Numbers between white space, in the first of i64, u64 and f64 that suits them all. A byte-order mark, blank lines,
/// comments from a '#' on and one header line are passed over.
catalog::HostArray parse_text(std::string_view text, const TextOptions& options = {});

/// A line has one number from each of the `columns`.
void print_text(std::FILE* file, std::span<const catalog::HostArray> columns);
/// With as many digits as read back to the same value. A float never looks like an integer.
std::string element_text(const catalog::HostArray& array, std::size_t index);

/// The start of some input, fit to stand in a message.
std::string quoted(std::string_view text);

}  // namespace upsweep::cli

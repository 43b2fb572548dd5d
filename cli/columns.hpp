// One column of a table whose first line names them, as spreadsheets and databases save it.
#pragma once

#include "text.hpp"

namespace upsweep::cli {

/// Calls `body(line, cell)` for each row of CSV or TSV, with the cell of the options' column. Quoting is that of RFC
/// 4180.
void for_each_cell(std::string_view text, const TextOptions& options,
                   const std::function<void(std::size_t, std::string_view)>& body);

}  // namespace upsweep::cli

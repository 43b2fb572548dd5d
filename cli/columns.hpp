// One column of a table whose first line names them, as spreadsheets and databases save it.
#pragma once

#include <functional>
#include <string_view>

namespace upsweep::cli {

/// Calls `body(line, cell)` for each row of CSV or TSV, with the cell under `name`. Quoting is that of RFC 4180.
void for_each_cell(std::string_view text, std::string_view name,
                   const std::function<void(std::size_t, std::string_view)>& body);

}  // namespace upsweep::cli

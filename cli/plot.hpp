#pragma once

#include <string>
#include <vector>

namespace upsweep::cli {

/// A line for each bin: its label, its count and a bar. `edges` is empty for whole-number bins. Past 256 bins,
/// neighbours share a line.
std::string plot(const std::vector<double>& counts, const std::vector<double>& edges, std::size_t columns);

}  // namespace upsweep::cli

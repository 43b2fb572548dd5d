#include "plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/scalars.hpp"

namespace upsweep::cli {

std::string plot(const std::vector<double>& counts, const std::vector<double>& edges, std::size_t columns) {
  struct Line {
    std::string label;
    std::string figure;
    double count;
  };
  std::vector<Line> lines;
  std::size_t label_width = 0, figure_width = 0;
  double highest = 0;
  const auto together = divide_up<std::size_t>(counts.size(), 256);
  for (std::size_t first = 0; first < counts.size(); first += together) {
    const std::size_t end = std::min(first + together, counts.size());
    const double count = std::accumulate(counts.data() + first, counts.data() + end, 0.0);
    const std::string label =
        !edges.empty()    ? fmt::format("[{:g}, {:g}{}", edges[first], edges[end], end == counts.size() ? ']' : ')')
        : end > first + 1 ? fmt::format("{}-{}", first, end - 1)
                          : std::to_string(first);
    lines.push_back({label, fmt::format(fmt::runtime(count == std::floor(count) ? "{:.0f}" : "{:g}"), count), count});
    label_width = std::max(label_width, label.size()),
    figure_width = std::max(figure_width, lines.back().figure.size());
    if (std::isfinite(count)) highest = std::max(highest, count);
  }

  const auto room =
      static_cast<double>(std::max(columns, label_width + figure_width + 14) - label_width - figure_width - 4);
  std::string text;
  for (const auto& [label, figure, count] : lines) {
    // Any count above zero shows.
    const auto length =
        count > 0 && highest > 0 ? static_cast<std::size_t>(std::ceil(room * std::min(count / highest, 1.0))) : 0;
    text += fmt::format("{:>{}}  {:>{}}{}{}\n", label, label_width, figure, figure_width, length > 0 ? " " : "",
                        std::string(length, '#'));
  }
  return text;
}

}  // namespace upsweep::cli

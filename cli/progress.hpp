#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace upsweep::cli {

/// A line on standard error if that is a terminal, and otherwise nothing. It leaves no trace.
class StatusLine {
 public:
  StatusLine();
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { erase(); }

  /// Replaces the text, at most ten times a second.
  void show(std::string_view text);
  /// Makes way for other output, until the next show().
  void erase();

 private:
  std::chrono::steady_clock::time_point drawn_{};
  bool on_terminal_;
  bool visible_ = false;
};

/// The text of a bar that is `share` full, for work on so many `bytes` that began at `start`.
std::string progress_bar(double share, std::size_t bytes, std::chrono::steady_clock::time_point start);

}  // namespace upsweep::cli

#include "progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace upsweep::cli {

using Clock = std::chrono::steady_clock;

StatusLine::StatusLine() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

void StatusLine::show(std::string_view text) {
  const Clock::time_point now = Clock::now();
  if (!on_terminal_ || (visible_ && now - drawn_ < std::chrono::milliseconds(100))) return;
  drawn_ = now, visible_ = true;
  // A line that wrapped could not be drawn over.
  winsize terminal{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
  const std::string line(text.substr(0, terminal.ws_col > 0 ? terminal.ws_col - 1 : text.size()));
  std::fprintf(stderr, "\r%s\033[K", line.c_str());
}

void StatusLine::erase() {
  if (std::exchange(visible_, false)) std::fputs("\r\033[K", stderr);
}

std::string progress_bar(double share, std::size_t bytes, Clock::time_point start) {
  constexpr std::size_t length = 30;
  const double gigabytes = static_cast<double>(bytes) / 1e9;
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  return fmt::format("{:3.0f}% [{:<{}}] {:.1f} of {:.1f} GB, {:.0f} s left", 100 * share,
                     std::string(static_cast<std::size_t>(share * length), '#'), length, share * gigabytes, gigabytes,
                     seconds * (1 - share) / share);
}

}  // namespace upsweep::cli

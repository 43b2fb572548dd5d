#include "runtime/log.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/refuse.hpp"

namespace upsweep {

const LogSettings& log_settings() {
  static const LogSettings settings = [] {
    const char* given = std::getenv("UPSWEEP_LOG");
    const std::string_view word = given != nullptr ? given : "";
    if (word != "compile" && word != "launch" && word != "all" && !word.empty())
      refuse(fmt::format("UPSWEEP_LOG is '{}'", word), "set it to compile, launch or all, or leave it empty.");
    return LogSettings{word == "compile" || word == "all", word == "launch" || word == "all"};
  }();
  return settings;
}

}  // namespace upsweep

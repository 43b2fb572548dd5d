#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace upsweep {

enum class ErrorKind : std::uint8_t {
  argument,  ///< A length, option or overlap that the operation cannot take. Nothing was written.
  type,      ///< Types that do not fit together.
  kernel,    ///< A kernel that breaks a rule of the IR, or that the device cannot run.
  memory,    ///< The device is out of memory.
  device,    ///< The device is missing, or its driver failed.
  trap,      ///< A kernel called trap(). Its output is unspecified; the device stays usable.
  index,     ///< The trap of Bounds::raise: an index is negative or past the end.
  check,     ///< The checker found a bug in a kernel.
};

/// The one exception that Upsweep throws. Its message says what happened, and ends in a line that starts with "Fix:".
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& what, const std::string& fix)
      : std::runtime_error(what + "\nFix: " + fix), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace upsweep

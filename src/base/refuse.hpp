#pragma once

#include "upsweep/base/error.hpp"

namespace upsweep {

/// Throws for a bad argument.
[[noreturn]] inline void refuse(const std::string& what, const std::string& fix) {
  throw Error(ErrorKind::argument, what, fix);
}

}  // namespace upsweep

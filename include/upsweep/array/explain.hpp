#pragma once

#include <string>

#include "upsweep/base/callback.hpp"

namespace upsweep {
namespace detail {
std::string explain_calls(Callback<> calls);
}

/// Calls `function(arguments...)`, and tells what its operations launch: each kernel with the bytes that it reads and
/// writes, the scratch, and which views were not fused and why. An operation that would write to an array of the
/// caller's is only described. The text is for people, and may change.
template <class F, class... Argument>
std::string explain(const F& function, const Argument&... arguments) {
  return detail::explain_calls([&] { static_cast<void>(function(arguments...)); });
}

}  // namespace upsweep

#pragma once

#include "array/node.hpp"

namespace upsweep::detail {

/// Throws if a lambda gives other results on the host's numbers than its trace does, on a few small inputs.
void require_same_on_host(const Lambda& lambda, const ir::Function& trace);

}  // namespace upsweep::detail

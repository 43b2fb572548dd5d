// CUDA C++ to machine code. This needs no GPU and no driver.
#pragma once

#include <string>

namespace upsweep {

/// The compiler's version and options, for cache keys. `architecture` is 90 for sm_90.
std::string nvrtc_identity(int architecture);

std::string compile_to_cubin(const std::string& source, int architecture);

}  // namespace upsweep

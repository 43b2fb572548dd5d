// NumPy's .npy format, versions 1 to 3.
#pragma once

#include "catalog/problem.hpp"

namespace upsweep::cli {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// Takes either byte order and Fortran order. Nothing is allocated until the file is known to hold what it claims.
catalog::HostArray parse_npy(std::string_view file);

/// What comes before the array's bytes in its file.
std::string npy_header(const catalog::HostArray& array);

}  // namespace upsweep::cli

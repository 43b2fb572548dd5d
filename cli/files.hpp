// Arrays in files. The path "-" is standard input or output.
#pragma once

#include <cstdio>

#include "catalog/problem.hpp"

namespace upsweep::cli {

struct ReadOptions {
  std::optional<Type> raw{};  ///< The file is just elements of this type. Otherwise it is .npy or text.
  bool table = false;         ///< Each line of text is a row.
};

catalog::HostArray read_array(const std::string& path, const ReadOptions& options = {});

/// Writes .npy, raw binary for .raw and .bin, and otherwise text. A file is replaced only once the new one is whole.
void write_array(const std::string& path, const catalog::HostArray& array);

/// Throws unless all that was written to `file` has gone out.
void finish_writing(std::FILE* file, const std::string& path);

}  // namespace upsweep::cli

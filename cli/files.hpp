// Arrays in files. The path "-" is standard input.
#pragma once

#include <cstdio>
#include <memory>

#include "catalog/problem.hpp"
#include "dynamic/streamed.hpp"

namespace upsweep::cli {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

/// Throws what errno says unless `succeeded`. The verb is "read" or "write".
void require(bool succeeded, std::string_view verb, const std::string& path);

struct ReadOptions {
  std::optional<Type> raw{};            ///< The file is just elements of this type. Otherwise it is .npy or text.
  bool table = false;                   ///< Each line of text is a row.
  std::optional<std::string> column{};  ///< The file is CSV or TSV, of which just this column is read.
};

catalog::HostArray read_array(const std::string& path, const ReadOptions& options = {});
/// The same without reading it. None unless it is a regular file whose bytes are the elements as they lie in memory.
std::optional<dynamic::HostTensor> map_array(const std::string& path, const ReadOptions& options);

/// Whether it names a .npy file, or raw binary by .raw or .bin. Such a file holds one array.
bool is_binary(std::string_view path);

}  // namespace upsweep::cli

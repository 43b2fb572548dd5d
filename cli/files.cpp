#include "files.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>

#include "base/refuse.hpp"
#include "npy.hpp"
#include "text.hpp"

namespace upsweep::cli {
namespace {

using catalog::HostArray;

/// All the bytes of a file. They are mapped where that is possible, so a bad header is found before the rest is read.
class Contents {
 public:
  explicit Contents(const std::string& path) {
    const File opened(path == "-" ? nullptr : std::fopen(path.c_str(), "rb"));
    std::FILE* file = path == "-" ? stdin : opened.get();
    struct stat status{};
    require(file != nullptr && fstat(fileno(file), &status) == 0, "read", path);
    void* mapped = opened ? mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fileno(file), 0) : MAP_FAILED;
    if (mapped != MAP_FAILED) {
      mapped_ = {static_cast<char*>(mapped), static_cast<std::size_t>(status.st_size)};
      return;
    }
    std::vector<char> piece(1 << 16);
    while (const std::size_t count = std::fread(piece.data(), 1, piece.size(), file))
      streamed_.append(piece.data(), count);
    require(std::ferror(file) == 0, "read", path);
  }
  Contents(const Contents&) = delete;
  Contents& operator=(const Contents&) = delete;
  ~Contents() {
    if (!mapped_.empty()) munmap(mapped_.data(), mapped_.size());
  }

  bool is_mapped() const { return !mapped_.empty(); }
  std::string_view bytes() const {
    return mapped_.empty() ? streamed_ : std::string_view(mapped_.data(), mapped_.size());
  }

 private:
  std::span<char> mapped_;
  std::string streamed_;
};

std::size_t count_raw(std::string_view bytes, Type type) {
  if (bytes.size() % size_of(type) != 0) {
    refuse(fmt::format("its {} bytes are not a whole number of {}", bytes.size(), name_of(type)),
           "the file is truncated, or --raw names the wrong type.");
  }
  return bytes.size() / size_of(type);
}

HostArray parse_raw(std::string_view bytes, Type type) {
  HostArray array(type, {count_raw(bytes, type)});
  std::ranges::copy(std::as_bytes(std::span(bytes)), array.bytes.begin());
  return array;
}

bool is_npy(const std::string& path, std::string_view bytes) {
  return path.ends_with(".npy") || (!bytes.empty() && npy_magic.starts_with(bytes.substr(0, npy_magic.size())));
}

std::string shown_path(const std::string& path) { return path == "-" ? "standard input" : path; }

std::runtime_error in_file(const std::string& path, const Error& error) {
  return std::runtime_error(fmt::format("{}: {}", shown_path(path), error.what()));
}

}  // namespace

void require(bool succeeded, std::string_view verb, const std::string& path) {
  if (succeeded) return;
  refuse(
      fmt::format("cannot {} {}: {}", verb, path, std::strerror(errno)),
      verb == "read" ? "check the path and its permissions." : "check the folder, its permissions and its free space.");
}

HostArray read_array(const std::string& path, const ReadOptions& options) {
  const Contents contents(path);
  const std::string_view bytes = contents.bytes();
  try {
    if (options.raw) return parse_raw(bytes, *options.raw);
    if (is_npy(path, bytes) && options.column) refuse("a .npy file has no named columns", "leave --column out.");
    const auto warn = [&](const std::string& message) {
      fmt::print(stderr, "upsweep: warning: {}: {}\n", shown_path(path), message);
    };
    return is_npy(path, bytes) ? parse_npy(bytes) : parse_text(bytes, {options.table, options.column, warn});
  } catch (const Error& error) {
    throw in_file(path, error);
  }
}

std::optional<dynamic::HostTensor> map_array(const std::string& path, const ReadOptions& options) {
  std::error_code ignored;
  if (path == "-" || options.column || !std::filesystem::is_regular_file(path, ignored)) return {};
  const Contents contents(path);
  const std::string_view bytes = contents.bytes();
  if (!contents.is_mapped() || (!options.raw && !is_npy(path, bytes))) return {};
  try {
    const NpyContents found =
        options.raw ? NpyContents{*options.raw, {count_raw(bytes, *options.raw)}, bytes} : open_npy(bytes);
    if (found.big_endian || found.fortran_order) return {};
    const std::size_t offset = bytes.size() - found.data.size();
    return dynamic::HostTensor{detail::HostMemory::map(path, dynamic::layout_for(found.type), offset), found.shape};
  } catch (const Error& error) {
    throw in_file(path, error);
  }
}

bool is_binary(std::string_view path) {
  return path.ends_with(".npy") || path.ends_with(".raw") || path.ends_with(".bin");
}

}  // namespace upsweep::cli

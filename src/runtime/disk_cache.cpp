#include "runtime/disk_cache.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

namespace upsweep {
namespace {

namespace fs = std::filesystem;

/// Only files with this ending are ever deleted, so the folder may hold others.
constexpr std::string_view ending = ".upsweep-kernel";

/// The folder passes its limit by one part in this many, on average.
constexpr u64 listings_per_limit = 64;

std::string checksum(const Hash& key, std::string_view binary) { return key.hex() + hash_of(binary).hex(); }

fs::path default_folder() {
  if (const char* own = std::getenv("UPSWEEP_CACHE_DIR")) return own;
  if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches != nullptr && *caches != '\0') {
    return fs::path(caches) / "upsweep";
  }
  const char* home = std::getenv("HOME");
  return home != nullptr ? fs::path(home) / ".cache" / "upsweep" : fs::path();
}

}  // namespace

DiskCache::DiskCache() : folder_(default_folder()) {}

fs::path DiskCache::path_of(const Hash& key) const { return folder_ / fmt::format("{}{}", key.hex(), ending); }

std::optional<std::string> DiskCache::read(const Hash& key) const {
  if (folder_.empty()) return std::nullopt;
  std::ostringstream file;
  file << std::ifstream(path_of(key), std::ios::binary).rdbuf();
  const std::string_view contents = file.view();
  const std::string_view binary = contents.substr(std::min(checksum(key, "").size(), contents.size()));
  if (!contents.starts_with(checksum(key, binary))) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path_of(key), fs::file_time_type::clock::now(), ignored);
  return std::string(binary);
}

void DiskCache::write(const Hash& key, const std::string& binary) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  // Readers see a whole file or none.
  const fs::path temporary = folder_ / fmt::format("{}-{:x}{}", key.hex(), std::random_device()(), ending);
  if (std::ofstream(temporary, std::ios::binary) << checksum(key, binary) << binary << std::flush) {
    fs::rename(temporary, path_of(key), ignored);
  }
  fs::remove(temporary, ignored);
  // Listing a full folder takes longer than a compile. Keys are random, so this does it once in so many bytes.
  if (key.low % (limit_ / listings_per_limit + 1) <= binary.size()) evict_least_recent();
}

void DiskCache::evict_least_recent() const {
  std::vector<std::tuple<fs::file_time_type, u64, fs::path>> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error); !error && file != fs::directory_iterator(); file.increment(error)) {
    std::error_code gone;
    const u64 bytes = file->file_size(gone);
    if (!gone && file->path().extension() == ending) entries.emplace_back(file->last_write_time(gone), bytes, *file);
  }
  std::ranges::sort(entries, std::greater{});
  u64 total = 0;
  for (const auto& [time, bytes, path] : entries) {
    total += bytes;
    if (total > limit_) fs::remove(path, error);
  }
}

}  // namespace upsweep

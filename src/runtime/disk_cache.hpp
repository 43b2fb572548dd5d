#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/hash.hpp"

namespace upsweep {

/// A folder of checksummed files that any number of processes share, and that is safe to delete at any time.
/// Nothing here fails: a file that cannot be read is a miss, and one that cannot be written is skipped.
class DiskCache {
 public:
  static constexpr u64 default_limit = u64{256} << 20;

  /// In $UPSWEEP_CACHE_DIR, or else the user's cache folder. An empty folder name turns the cache off.
  DiskCache();
  DiskCache(std::filesystem::path folder, u64 limit) : folder_(std::move(folder)), limit_(limit) {}

  std::optional<std::string> read(const Hash& key) const;
  void write(const Hash& key, const std::string& binary) const;

 private:
  std::filesystem::path path_of(const Hash& key) const;
  void evict_least_recent() const;

  std::filesystem::path folder_;
  u64 limit_ = default_limit;
};

}  // namespace upsweep

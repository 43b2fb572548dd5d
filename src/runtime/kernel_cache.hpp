// Compiled kernels, kept in memory and on disk.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "base/hash.hpp"
#include "runtime/backend.hpp"

namespace upsweep {

class KernelCache {
 public:
  /// Turns a kernel's source into a binary. `key` names it uniquely.
  using Compile = std::function<std::string(const std::string& source, const Hash& key)>;
  using Load = std::function<std::shared_ptr<const CompiledKernel>(const std::string& binary, const Hash& key)>;

  /// Once it has this many kernels, it unloads those that nothing else holds.
  static constexpr std::size_t most_kernels = 1024;

  /// `compiler` has all else that a binary depends on: the compiler's version, its options and the architecture.
  explicit KernelCache(std::string compiler) : compiler_(std::move(compiler)) {}

  /// Different kernels may be compiled and loaded by several threads at once.
  std::shared_ptr<const CompiledKernel> get(const std::string& source, const Compile& compile, const Load& load);

 private:
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const CompiledKernel> kernel;
  };

  std::shared_ptr<Entry> entry_for(const Hash& key);

  std::string compiler_;
  std::mutex mutex_;
  std::map<Hash, std::shared_ptr<Entry>> entries_;
};

}  // namespace upsweep

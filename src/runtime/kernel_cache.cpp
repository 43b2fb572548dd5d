#include "runtime/kernel_cache.hpp"

#include "runtime/disk_cache.hpp"

namespace upsweep {

std::shared_ptr<KernelCache::Entry> KernelCache::entry_for(const Hash& key) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  if (entries_.size() >= most_kernels) {
    std::erase_if(entries_, [](const auto& each) {
      if (each.second.use_count() > 1) return false;
      const std::scoped_lock settled(each.second->mutex);
      return each.second->kernel.use_count() <= 1;
    });
  }
  return entries_[key] = std::make_shared<Entry>();
}

std::shared_ptr<const CompiledKernel> KernelCache::get(const std::string& source, const Compile& compile,
                                                       const Load& load) {
  const Hash key = hash_of(UPSWEEP_VERSION "\n" + compiler_ + "\n" + source);
  const std::shared_ptr<Entry> entry = entry_for(key);
  auto& [mutex, kernel] = *entry;
  const std::scoped_lock lock(mutex);
  if (kernel) return kernel;

  const DiskCache disk;
  std::optional<std::string> binary = disk.read(key);
  if (!binary) {
    binary = compile(source, key);
    disk.write(key, *binary);
  }
  return kernel = load(*binary, key);
}

}  // namespace upsweep

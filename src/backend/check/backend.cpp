// The checker: a device that interprets kernels for any Target, and throws at their first bug.
#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include "backend/check/conveyor.hpp"
#include "backend/check/scheduler.hpp"
#include "ir/facts.hpp"

namespace upsweep {
namespace check {
namespace {

/// What uninitialised memory holds.
constexpr int junk = 0xCD;
constexpr u64 largest_allocation = u64{1} << 32;

class Checker final : public Backend {
 public:
  Checker(const Target& target, u64 seed) : target_(target), random_(seed) {}

  Target target() const override { return target_; }
  std::string description() const override {
    return fmt::format("interpreter, subgroups of {}", target_.subgroup_size);
  }

  void* allocate(u64 bytes) override {
    if (bytes > largest_allocation) return nullptr;
    Allocation allocation{std::vector<std::byte>(bytes, std::byte{junk}), std::vector<u8>(bytes)};
    std::byte* address = allocation.bytes.data();
    const std::scoped_lock lock(mutex_);
    allocations_[address] = std::move(allocation);
    return address;
  }

  void release(void* address) noexcept override {
    const std::scoped_lock lock(mutex_);
    allocations_.erase(static_cast<std::byte*>(address));
  }

  void upload(void* to, const void* from, u64 bytes) override {
    std::memcpy(to, from, bytes);
    std::memset(initialised(to), 1, bytes);
  }

  void download(void* to, const void* from, u64 bytes) override { std::memcpy(to, from, bytes); }

  void zero(void* address, u64 bytes) override {
    std::memset(address, 0, bytes);
    std::memset(initialised(address), 1, bytes);
  }

  void forget(void* address, u64 bytes) override {
    std::memset(address, junk, bytes);
    std::memset(initialised(address), 0, bytes);
  }

  std::shared_ptr<const CompiledKernel> compile(const ir::Kernel& kernel) override {
    return std::make_shared<Interpreted>(*this, kernel);
  }

  void wait() override {}
  std::optional<Fault> take_fault() override { return std::exchange(fault_, std::nullopt); }
  std::shared_ptr<Conveyor> conveyor(u64 bytes) override { return open_conveyor(*this, bytes); }

 private:
  struct Allocation {
    std::vector<std::byte> bytes;
    std::vector<u8> initialised;
  };

  class Interpreted final : public CompiledKernel {
   public:
    Interpreted(Checker& checker, ir::Kernel kernel) : checker_(checker), code_(std::move(kernel)) {}
    void launch(const Backend& /*stream*/, u32 groups, std::span<u64> arguments) const override {
      checker_.launch(code_, groups, arguments);
    }

   private:
    Checker& checker_;
    Code code_;
  };

  u8* initialised(void* address) {
    const std::scoped_lock lock(mutex_);
    auto& [start, allocation] = *std::prev(allocations_.upper_bound(static_cast<std::byte*>(address)));
    return allocation.initialised.data() + (static_cast<std::byte*>(address) - start);
  }

  void launch(const Code& code, u32 groups, std::span<const u64> arguments) {
    const ir::Kernel& kernel = code.kernel;
    std::vector<BufferMemory> buffers(kernel.buffers.size());
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const ir::BufferInfo& info = *kernel.buffers[i];
      if (info.storage == ir::Storage::shared) continue;
      BufferMemory& memory = buffers[i];
      memory.bytes = reinterpret_cast<std::byte*>(arguments[0]);
      memory.elements = arguments[1];
      arguments = arguments.subspan(2);
      if (memory.elements > 0) memory.initialised = initialised(memory.bytes);
      if (is_written(kernel, i)) {
        memory.histories =
            std::make_shared<std::vector<History>>(memory.elements * info.layout.size / size_of(info.word));
      }
    }
    Interpreter interpreter(code, groups, std::move(buffers), arguments, fault_);
    schedule(interpreter, target_, random_);
  }

  Target target_;
  std::mt19937_64 random_;
  std::optional<Fault> fault_;
  std::mutex mutex_;
  std::map<std::byte*, Allocation> allocations_;
};

}  // namespace
}  // namespace check

std::unique_ptr<Backend> open_checker(const Target& target, u64 seed) {
  const bool possible = std::has_single_bit(target.subgroup_size) && target.subgroup_size <= 64 &&
                        target.max_group_size >= target.subgroup_size && target.processors > 0 &&
                        (!target.serial || (target.subgroup_size == 1 && target.cache_bytes > 0));
  if (!possible) {
    throw Error(ErrorKind::argument, "no device can have the facts of this Target",
                "give it processors, and subgroups of a power of two up to 64 that fit in a group; a serial one needs "
                "subgroups of 1 and a cache.");
  }
  return std::make_unique<check::Checker>(target, seed);
}

}  // namespace upsweep

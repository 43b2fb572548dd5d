#include "catalog/recorder.hpp"

#include <atomic>
#include <cstring>

#include "runtime/runtime.hpp"

namespace upsweep::catalog {
namespace {

using Launches = std::vector<RecordedLaunch>;

class RecordedKernel final : public CompiledKernel {
 public:
  RecordedKernel(ir::Kernel kernel, Launches& launches) : kernel_(std::move(kernel)), launches_(launches) {}

  void launch(const Backend& /*stream*/, u32 groups, std::span<u64> arguments) const override {
    RecordedLaunch& launch = launches_.emplace_back(RecordedLaunch{kernel_, groups, {}});
    for (const ir::BufferId& buffer : kernel_.buffers) {
      const bool passed = buffer->storage != ir::Storage::shared;
      launch.lengths.push_back(passed ? arguments[1] : buffer->size.facts().most);
      if (passed) arguments = arguments.subspan(2);
    }
  }

 private:
  ir::Kernel kernel_;
  Launches& launches_;
};

class Recorder final : public Backend {
 public:
  Recorder(const Target& target, Launches& launches, u64 memory_bytes)
      : target_(target), launches_(launches), memory_bytes_(memory_bytes) {}

  Target target() const override { return target_; }
  std::string description() const override { return "recorder"; }

  /// Addresses that are apart and aligned, with nothing behind them.
  void* allocate(u64 bytes) override {
    return next_ + bytes > memory_bytes_ ? nullptr
                                         : reinterpret_cast<void*>(next_.fetch_add(round_up<u64>(bytes, 256)));
  }
  void release(void* /*address*/) noexcept override {}
  void upload(void* /*to*/, const void* /*from*/, u64 /*bytes*/) override {}
  void download(void* to, const void* /*from*/, u64 bytes) override { std::memset(to, 0, bytes); }
  void zero(void* /*address*/, u64 /*bytes*/) override {}

  std::shared_ptr<const CompiledKernel> compile(const ir::Kernel& kernel) override {
    return std::make_shared<RecordedKernel>(kernel, launches_);
  }
  void wait() override {}
  std::optional<Fault> take_fault() override { return {}; }

 private:
  Target target_;
  Launches& launches_;
  u64 memory_bytes_;
  std::atomic<u64> next_ = 256;
};

}  // namespace

Launches record(const Target& target, const std::function<void(const Device&)>& call, u64 memory_bytes) {
  Launches launches;
  call(detail::Runtime::open<Device>("recorder", std::make_unique<Recorder>(target, launches, memory_bytes)));
  return launches;
}

}  // namespace upsweep::catalog

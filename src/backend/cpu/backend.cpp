// The host's cores. A group is one task on oneTBB, and a launch returns when it is done.
#include <fmt/format.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <future>
#include <utility>

#include "backend/cpu/jit.hpp"
#include "backend/cpu/workers.hpp"
#include "emit/llvm.hpp"
#include "runtime/cores.hpp"
#include "runtime/interruption.hpp"
#include "runtime/kernel_cache.hpp"

namespace upsweep {
namespace {

constexpr u64 cache_line_bytes = 64;
constexpr u64 huge_page_bytes = u64{2} << 20;
constexpr std::chrono::milliseconds time_between_checks(50);

/// What the groups of a launch tell the host, and it tells them.
struct Signals {
  Fault fault{};
  std::atomic<bool> stop = false;
};

class CpuKernel final : public CompiledKernel {
 public:
  CpuKernel(std::shared_ptr<void> code, bool is_elastic, Workers& workers, Signals& signals)
      : code_(std::move(code)), is_elastic_(is_elastic), workers_(workers), signals_(signals) {}

  void launch(const Backend& /*stream*/, u32 groups, std::span<u64> arguments) const override {
    if (is_elastic_) groups = std::min(groups, Workers::count());
    auto* const entry = reinterpret_cast<LlvmEntry*>(code_.get());
    const auto run = [&] {
      workers_.share_out(groups, signals_.stop, [&](u32 group) { entry(arguments.data(), group, groups, &signals_); });
    };
    const Interruption* interruption = Interruption::current();
    if (interruption == nullptr) return run();
    std::future<void> running = std::async(std::launch::async, run);
    try {
      while (running.wait_for(time_between_checks) == std::future_status::timeout) interruption->check();
    } catch (...) {
      signals_.stop = true;
      running.wait();
      signals_.fault = {}, signals_.stop = false;
      throw;
    }
    running.get();
  }

 private:
  std::shared_ptr<void> code_;
  bool is_elastic_;
  Workers& workers_;
  Signals& signals_;
};

class CpuBackend final : public Backend {
 public:
  Target target() const override { return cpu_target(std::max(available_cores(), Workers::count())); }

  std::string description() const override { return fmt::format("{}, {} threads", jit_.processor(), Workers::count()); }

  void* allocate(u64 bytes) override {
    const u64 alignment = bytes >= 4 * huge_page_bytes ? huge_page_bytes : cache_line_bytes;
    void* address = std::aligned_alloc(alignment, round_up(bytes, alignment));
    if (address != nullptr && alignment == huge_page_bytes) madvise(address, bytes, MADV_HUGEPAGE);
    return address;
  }

  void release(void* address) noexcept override { std::free(address); }
  void upload(void* to, const void* from, u64 bytes) override { std::memmove(to, from, bytes); }
  void download(void* to, const void* from, u64 bytes) override { std::memmove(to, from, bytes); }
  void zero(void* address, u64 bytes) override { std::memset(address, 0, bytes); }

  std::shared_ptr<const CompiledKernel> compile(const ir::Kernel& kernel) override {
    const auto name = [](const Hash& key) { return "upsweep_" + key.hex(); };
    return cache_.get(
        emit_llvm(kernel, jit_.instructions()),
        [&](const std::string& text, const Hash& key) { return jit_.compile(text, name(key)); },
        [&](const std::string& object, const Hash& key) {
          return std::make_shared<CpuKernel>(jit_.load(object, name(key)), kernel.is_elastic, workers_, signals_);
        });
  }

  void wait() override {}
  bool can_reach(const void* /*address*/) override { return true; }

  std::optional<Fault> take_fault() override {
    return signals_.fault.code == 0 ? std::nullopt : std::optional(std::exchange(signals_.fault, {}));
  }

 private:
  Jit jit_;
  KernelCache cache_{jit_.identity()};
  Workers workers_;
  Signals signals_;
};

}  // namespace
}  // namespace upsweep

upsweep::Backend* upsweep_open_backend(int /*ordinal*/) { return new upsweep::CpuBackend; }

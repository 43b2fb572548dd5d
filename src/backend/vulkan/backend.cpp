// Any GPU with Vulkan 1.2. A program's launches go into one command buffer, with a barrier before each.
#include <algorithm>
#include <cstring>
#include <thread>

#include "backend/vulkan/pipeline.hpp"
#include "backend/vulkan/pool.hpp"
#include "runtime/kernel_cache.hpp"

namespace upsweep::vulkan {
namespace {

/// Transfers pass through two buffers of this size, so that the host fills one while the device empties the other.
constexpr u64 staging_bytes = u64{8} << 20;
/// The most that vkCmdUpdateBuffer takes.
constexpr u64 spill_bytes = 65536;

u64 device_address(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

class VulkanBackend final : public Backend {
 public:
  VulkanBackend(Context context, bool shares_queue)
      : context_(std::move(context)),
        shares_queue_(shares_queue),
        queue_(context_),
        pool_(context_, queue_),
        layout_(context_.device),
        fault_(context_, sizeof(Fault), Block::Place::host),
        fault_record_(pool_.allocate(sizeof(FaultRecord))),
        spilled_(pool_.allocate(spill_bytes)),
        cache_(compiler_identity(context_.adapter)) {
    if (fault_record_ == 0 || spilled_ == 0) check(VK_ERROR_OUT_OF_DEVICE_MEMORY, "opening the GPU");
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, context_.features.push_constant_bytes};
    const VkPipelineLayoutCreateInfo info{
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 0, nullptr, 1, &range};
    check(vkCreatePipelineLayout(context_.device, &info, nullptr, &layout_.handle), "opening the GPU");
    clear_fault();
  }

  ~VulkanBackend() override { drain(); }

  /// Waits, whatever has become of the device.
  void drain() noexcept {
    if (!is_forked_child() && !queue_.has_reached(queue_.last_submitted())) vkQueueWaitIdle(context_.queue);
  }

  Target target() const override {
    Target facts = context_.adapter.target();
    facts.shared_atomics_64 = context_.features.shared_atomics_64;
    return facts;
  }

  std::string description() const override { return context_.adapter.description(); }
  bool is_software() const override { return context_.adapter.is_software(); }

  bool beats_cpu() const override {
    const GlslFeatures& features = context_.features;
    return !context_.adapter.is_software() && features.f64 && features.global_atomics_64;
  }

  void* allocate(u64 bytes) override { return reinterpret_cast<void*>(pool_.allocate(bytes)); }
  void release(void* address) noexcept override { pool_.release(device_address(address)); }

  void upload(void* to, const void* from, u64 bytes) override {
    const auto [buffer, offset] = pool_.locate(device_address(to), bytes);
    for (u64 done = 0; done < bytes; done += staging_bytes) {
      Staging& staging = next_staging();
      const VkBufferCopy copy{0, offset + done, std::min(staging_bytes, bytes - done)};
      std::memcpy(staging.block->mapped, static_cast<const std::byte*>(from) + done, copy.size);
      vkCmdCopyBuffer(in_order(queue_.commands()), staging.block->buffer.handle, buffer, 1, &copy);
      staging.free_at = shares_queue_ ? publish() : queue_.submit();
    }
  }

  void download(void* to, const void* from, u64 bytes) override {
    const auto [buffer, offset] = pool_.locate(device_address(from), bytes);
    const auto fetch = [&, buffer = buffer, offset = offset](u64 done) -> const Staging* {
      if (done >= bytes) return nullptr;
      Staging& staging = next_staging();
      const VkBufferCopy copy{offset + done, 0, std::min(staging_bytes, bytes - done)};
      vkCmdCopyBuffer(in_order(queue_.commands()), buffer, staging.block->buffer.handle, 1, &copy);
      staging.free_at = publish();
      return &staging;
    };
    const Staging* coming = fetch(0);
    for (u64 done = 0; done < bytes; done += staging_bytes) {
      const Staging& staging = *std::exchange(coming, fetch(done + staging_bytes));
      queue_.wait_until(staging.free_at);
      std::memcpy(static_cast<std::byte*>(to) + done, staging.block->mapped, std::min(staging_bytes, bytes - done));
    }
  }

  void zero(void* address, u64 bytes) override {
    const auto [buffer, offset] = pool_.locate(device_address(address), bytes);
    vkCmdFillBuffer(in_order(queue_.commands()), buffer, offset, bytes, 0);
    queue_.submit();
  }

  std::shared_ptr<const CompiledKernel> compile(const ir::Kernel& kernel) override {
    refuse_if_forked("Vulkan");
    const GlslSource source = emit_glsl(kernel, context_.features);
    // The binary is the number of words of SPIR-V, those words, and the driver's own cache.
    const auto build = [&](const std::string& text, const Hash&) {
      std::vector<u32> words = compile_to_spirv(text, context_.adapter);
      const std::string cached = Pipeline(context_, layout_.handle, kernel, words, {}).cache_data();
      words.insert(words.begin(), static_cast<u32>(words.size()));
      return std::string(reinterpret_cast<const char*>(words.data()), sizeof(u32) * words.size()) + cached;
    };
    const auto load = [&](std::string_view binary, const Hash&) {
      u32 count = 0;
      binary.remove_prefix(binary.copy(reinterpret_cast<char*>(&count), sizeof count));
      std::vector<u32> words(count);
      binary.remove_prefix(binary.copy(reinterpret_cast<char*>(words.data()), sizeof(u32) * count));
      return std::make_shared<Kernel>(*this, kernel, source, words, binary);
    };
    return cache_.get(source.text, build, load);
  }

  void end_program() override {
    if (!is_recording()) shares_queue_ ? publish() : queue_.submit();
  }

  void wait() override {
    if (is_recording()) {
      throw Error(ErrorKind::argument, "something waited for the device while work was being recorded",
                  "read results after the command buffer has run. Bounds::raise waits, too.");
    }
    queue_.wait_until(shares_queue_ || published_ != queue_.last_submitted() ? publish() : published_);
  }

  std::optional<Fault> take_fault() override {
    auto& fault = *reinterpret_cast<Fault*>(fault_.mapped);
    if (is_forked_child() || std::atomic_ref(fault.code).load(std::memory_order_relaxed) == 0) return std::nullopt;
    queue_.wait_until(publish());
    const Fault taken = fault;
    clear_fault();
    return taken;
  }

  void* borrow(void* buffer, u64 bytes) override {
    return shares_queue_ ? reinterpret_cast<void*>(pool_.borrow(static_cast<VkBuffer>(buffer), bytes)) : nullptr;
  }

  std::shared_ptr<void> record(void* commands, const std::function<void()>& work) override {
    if (!shares_queue_) return nullptr;
    const auto recording = std::make_shared<Recording>(*this, static_cast<VkCommandBuffer>(commands));
    const std::unique_ptr<Recording, void (*)(Recording*)> scope(recording.get(),
                                                                 [](Recording* ended) { innermost = ended->outer; });
    recording->outer = std::exchange(innermost, recording.get());
    work();
    full_barrier(recording->commands);
    return recording;
  }

  bool is_recording() const override { return recording_for(this) != nullptr; }

 private:
  class Kernel final : public CompiledKernel, public std::enable_shared_from_this<Kernel> {
   public:
    Kernel(VulkanBackend& backend, const ir::Kernel& kernel, const GlslSource& source, std::span<const u32> spirv,
           std::string_view cached)
        : pipeline(backend.context_, backend.layout_.handle, kernel, spirv, cached),
          taken(source.arguments),
          spills(source.spills),
          buffers(std::ranges::count_if(kernel.buffers,
                                        [](const auto& each) { return each->storage != ir::Storage::shared; })),
          backend_(backend) {}

    Kernel(const Kernel&) = delete;
    Kernel& operator=(const Kernel&) = delete;
    /// A pipeline must outlive the work that uses it.
    ~Kernel() override {
      const Queue& queue = backend_.queue_;
      while (!is_forked_child() && !queue.has_reached(std::min(idle_at, queue.last_submitted())))
        std::this_thread::yield();
    }

    void launch(const Backend& /*stream*/, u32 groups, std::span<u64> arguments) const override {
      backend_.dispatch(*this, groups, arguments);
    }

    Pipeline pipeline;
    std::vector<u32> taken;
    bool spills;
    std::size_t buffers;
    mutable u64 idle_at = 0;

   private:
    VulkanBackend& backend_;
  };

  /// Work in the application's command buffer. It holds the pieces of the pool and the kernels that the work uses.
  struct Recording {
    Recording(VulkanBackend& owner, VkCommandBuffer into) : backend(owner), commands(into) {}
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording() {
      for (const u64 piece : held) backend.pool_.release(piece);
    }

    VulkanBackend& backend;
    VkCommandBuffer commands;
    Recording* outer = nullptr;
    std::vector<u64> held;
    std::vector<std::shared_ptr<const Kernel>> kernels;
  };

  struct Staging {
    std::optional<Block> block;
    u64 free_at = 0;
  };

  static inline thread_local Recording* innermost = nullptr;

  static Recording* recording_for(const VulkanBackend* backend) {
    Recording* found = innermost;
    while (found != nullptr && &found->backend != backend) found = found->outer;
    return found;
  }

  /// `commands`, ready for one that must follow all earlier ones.
  VkCommandBuffer in_order(VkCommandBuffer commands) const {
    shares_queue_ ? full_barrier(commands) : work_barrier(commands);
    return commands;
  }

  /// Submits, so that the host and the application will see all that was written, and returns when that will be.
  u64 publish() {
    full_barrier(queue_.commands());
    return published_ = queue_.submit();
  }

  Staging& next_staging() {
    Staging& staging = staging_[turn_++ % 2];
    queue_.wait_until(staging.free_at);
    if (!staging.block) staging.block.emplace(context_, staging_bytes, Block::Place::host);
    return staging;
  }

  void write(VkCommandBuffer commands, u64 address, std::span<const u64> words) {
    const auto [buffer, offset] = pool_.locate(address, words.size_bytes());
    vkCmdUpdateBuffer(in_order(commands), buffer, offset, words.size_bytes(), words.data());
  }

  void clear_fault() {
    new (fault_.mapped) Fault{};
    write(queue_.commands(), fault_record_, std::bit_cast<std::array<u64, 2>>(FaultRecord{0, fault_.address}));
    queue_.submit();
  }

  void dispatch(const Kernel& kernel, u32 groups, std::span<const u64> arguments) {
    refuse_if_forked("Vulkan");
    Recording* const recording = recording_for(this);
    VkCommandBuffer commands = recording != nullptr ? recording->commands : queue_.commands();
    for (std::size_t i = 0; recording != nullptr && i < kernel.buffers; ++i) {
      if (const std::optional<u64> piece = pool_.retain(arguments[2 * i])) recording->held.push_back(*piece);
    }
    if (recording != nullptr) recording->kernels.push_back(kernel.shared_from_this());
    kernel.idle_at = queue_.last_submitted() + 1;

    values_.clear();
    for (const u32 at : kernel.taken) values_.push_back(at == GlslSource::fault_record ? fault_record_ : arguments[at]);
    if (kernel.spills) {
      write(commands, spilled_, values_);
      values_ = {spilled_};
    }
    vkCmdBindPipeline(in_order(commands), VK_PIPELINE_BIND_POINT_COMPUTE, kernel.pipeline.handle());
    const auto push = [&](u32 offset, std::size_t bytes, const void* data) {
      vkCmdPushConstants(commands, layout_.handle, VK_SHADER_STAGE_COMPUTE_BIT, offset, static_cast<u32>(bytes), data);
    };
    if (!values_.empty()) push(sizeof(GlslGrid), sizeof(u64) * values_.size(), values_.data());
    const u32 most = std::min(context_.adapter.properties.limits.maxComputeWorkGroupCount[0], groups);
    for (GlslGrid grid{0, groups}; grid.first_group < groups; grid.first_group += most) {
      push(0, sizeof grid, &grid);
      vkCmdDispatch(commands, std::min(most, groups - grid.first_group), 1, 1);
    }
  }

  Context context_;
  bool shares_queue_;
  Queue queue_;
  Pool pool_;
  Owned<VkPipelineLayout, vkDestroyPipelineLayout> layout_;
  Block fault_;
  u64 fault_record_;
  u64 spilled_;  ///< Where arguments go that are too many for push constants.
  std::array<Staging, 2> staging_;
  u32 turn_ = 0;
  u64 published_ = 0;
  std::vector<u64> values_;
  KernelCache cache_;
};

/// A driver that is unloaded at exit must not be running kernels. These backends are never destroyed.
void drain_at_exit(VulkanBackend* backend) {
  struct Drains {
    ~Drains() {
      for (VulkanBackend* each : backends) each->drain();
    }
    std::vector<VulkanBackend*> backends;
  };
  static Drains at_exit;
  at_exit.backends.push_back(backend);
}

}  // namespace
}  // namespace upsweep::vulkan

upsweep::Backend* upsweep_open_backend(int ordinal) {
  auto* backend = new upsweep::vulkan::VulkanBackend(upsweep::vulkan::open_context(ordinal), false);
  drain_at_exit(backend);
  return backend;
}

upsweep::Backend* upsweep_adopt_backend(const upsweep::detail::VulkanHandles& handles) {
  using namespace upsweep::vulkan;
  return new VulkanBackend(
      {Adapter(static_cast<VkPhysicalDevice>(handles.physical_device)), static_cast<VkDevice>(handles.device),
       *static_cast<const VkDeviceCreateInfo*>(handles.created_with), static_cast<VkQueue>(handles.queue),
       handles.queue_family},
      true);
}

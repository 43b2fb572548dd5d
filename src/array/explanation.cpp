#include "array/explanation.hpp"

#include <fmt/format.h>

#include <set>

#include "ir/facts.hpp"
#include "upsweep/array/explain.hpp"

namespace upsweep::detail {
namespace {

thread_local Explanation* current_explanation = nullptr;

std::string bytes_text(u64 bytes) {
  constexpr std::array units{"kB", "MB", "GB", "TB"};
  if (bytes < 1000) return fmt::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; amount >= 1000 && unit + 1 < units.size(); ++unit) amount /= 1000;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

/// Gives the buffers outside the group that the kernel reads, or those that it writes.
std::set<ir::BufferId> buffers_used(const ir::Kernel& kernel, ir::Trait access) {
  std::set<ir::BufferId> used;
  for (const ir::Instruction& instruction : kernel.instructions) {
    if (ir::has(instruction.opcode, access)) used.insert(kernel.buffers[instruction.buffer]);
    if (instruction.opcode == ir::Opcode::copy_async && access == ir::reads)
      used.insert(kernel.buffers[instruction.source_buffer]);
  }
  std::erase_if(used, [](const ir::BufferId& buffer) { return buffer->storage == ir::Storage::shared; });
  return used;
}

}  // namespace

Explanation::Explanation() : outer_(std::exchange(current_explanation, this)) {}
Explanation::~Explanation() { current_explanation = outer_; }
Explanation* Explanation::current() { return current_explanation; }

void Explanation::add(const CallGraph& graph, const LoweredProgram& lowered) {
  const auto value_of = [&](const Size& size) { return size.evaluate(lowered.parameters, graph.values); };
  const auto bytes_of = [&](const std::set<ir::BufferId>& buffers) {
    u64 bytes = 0;
    for (const ir::BufferId& buffer : buffers) bytes += value_of(buffer->size) * buffer->layout.size;
    return bytes;
  };
  u64 scratch = 0, state = 0;
  for (const ir::BufferId& buffer : lowered.program.buffers()) {
    const u64 bytes = value_of(ir::needed_size(lowered.program, buffer)) * buffer->layout.size;
    if (buffer->storage == ir::Storage::scratch) scratch += bytes;
    if (buffer->storage == ir::Storage::state) state = std::max(state, bytes);
  }
  std::string launches;
  for (const auto& [kernel, groups] : lowered.program.launches) {
    if (value_of(groups) == 0) continue;
    const u64 read = bytes_of(buffers_used(kernel, ir::reads)), written = bytes_of(buffers_used(kernel, ir::writes));
    launches += fmt::format("  kernel {}: {} group(s) of {}, reads {}, writes {}\n", kernel.name, value_of(groups),
                            kernel.group_size, bytes_text(read), bytes_text(written));
    all_ = {all_.launches + 1, all_.read + read, all_.written + written, all_.scratch};
  }
  all_.scratch = std::max(all_.scratch, scratch + state);
  calls_ += fmt::format("{} on {}, with {} of scratch\n{}", graph.top.spec().name, graph.top.call->device->name(),
                        bytes_text(scratch + state), launches);
  for (const std::string& note : lowered.notes) calls_ += fmt::format("  {}\n", note);
}

std::string Explanation::text() const {
  return fmt::format("{}in all: {} kernel(s), reads {}, writes {}, {} of scratch", calls_, all_.launches,
                     bytes_text(all_.read), bytes_text(all_.written), bytes_text(all_.scratch));
}

std::string explain_calls(Callback<> calls) {
  Explanation explanation;  // NOLINT(misc-const-correctness): The calls add to it.
  calls();
  return explanation.text();
}

}  // namespace upsweep::detail

#include "array/explanation.hpp"

#include <fmt/format.h>

#include <set>

#include "array/lowering.hpp"
#include "ir/facts.hpp"
#include "upsweep/array/explain.hpp"

namespace upsweep::detail {
namespace {

/// While one lives, the calls of its thread add themselves to it.
struct Explanation {
  ~Explanation() { current = outer; }

  static inline thread_local Explanation* current = nullptr;
  Explanation* outer = std::exchange(current, this);
  std::string calls;
  u64 launches = 0;
  u64 read = 0;
  u64 written = 0;
  u64 scratch = 0;
};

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

bool is_explaining() { return Explanation::current != nullptr; }

void add_to_explanation(const CallGraph& graph) {
  Explanation& all = *Explanation::current;
  const LoweredProgram lowered = lower(graph);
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
  all.scratch = std::max(all.scratch, scratch + state);
  all.calls += fmt::format("{} on {}, with {} of scratch\n", graph.top.spec().name, graph.top.call->device->name(),
                           bytes_text(scratch + state));
  for (const auto& [kernel, groups] : lowered.program.launches) {
    if (value_of(groups) == 0) continue;
    const u64 read = bytes_of(buffers_used(kernel, ir::reads)), written = bytes_of(buffers_used(kernel, ir::writes));
    all.calls += fmt::format("  kernel {}: {} group(s) of {}, reads {}, writes {}\n", kernel.name, value_of(groups),
                             kernel.group_size, bytes_text(read), bytes_text(written));
    ++all.launches;
    all.read += read;
    all.written += written;
  }
  for (const std::string& note : lowered.notes) all.calls += fmt::format("  {}\n", note);
}

std::string explain_calls(Callback<> calls) {
  Explanation all;  // NOLINT(misc-const-correctness): The calls add to it.
  calls();
  return fmt::format("{}in all: {} kernel(s), reads {}, writes {}, {} of scratch", all.calls, all.launches,
                     bytes_text(all.read), bytes_text(all.written), bytes_text(all.scratch));
}

}  // namespace upsweep::detail

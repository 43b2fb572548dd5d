// Host data goes through a device in chunks. Where copies can run beside the work, four slots take turns: threads fill
// the pinned staging of two, while the other two are sent, worked on and fetched. The host waits only to reuse a slot.
// Any other device takes one chunk at a time, of the same length.
#include <fmt/format.h>

#include <cstring>

#include "array/explanation.hpp"
#include "array/memory.hpp"
#include "array/op_spec.hpp"
#include "base/refuse.hpp"
#include "ops/tuning/table.hpp"
#include "runtime/conveyor.hpp"
#include "runtime/copier.hpp"
#include "runtime/runtime.hpp"
#include "upsweep/array/chunks.hpp"

namespace upsweep::detail {
namespace {

using tuning::table::most_chunk_bytes, tuning::table::pump_slots, tuning::table::slots_in_flight;

/// A chunk's length is a multiple of one of these, so that its buffers start on a page, or at least on a cache line.
constexpr std::size_t long_step = 4096, chunk_step = 64;

/// The elements of all columns from position `first` on, and room for their results, all on the device.
struct Chunk {
  std::size_t first;
  std::size_t size;
  std::vector<Memory> inputs{};
  std::optional<Memory> output{};
  std::optional<Memory> count{};
};

class Pump {
 public:
  Pump(const Feed& feed, const std::optional<Drain>& drain, Callback<Call&, std::size_t> work)
      : feed_(feed), device_(*feed.call.device), drain_(drain), work_(work) {
    for (const auto& [role, operand] : feed.operands) add_columns(operand);
    if (drain && !drain->consume) check_output();
    if (drain) item_bytes_ += drain->layout->size;
    // A slot has its buffers twice: on the device, and in staging.
    const std::size_t slot_bytes = std::min(feed.budget / (2 * pump_slots), most_chunk_bytes);
    if (slot_bytes < bytes_of(chunk_step)) {
      refuse(
          fmt::format("a budget of {} bytes is too small for these elements", feed.budget),
          fmt::format("allow {} bytes or more; millions are needed for speed.", 2 * pump_slots * bytes_of(chunk_step)));
    }
    const std::size_t most = (slot_bytes - bytes_of(0)) / item_bytes_;
    length_ = std::min(most - most % (most < long_step ? chunk_step : long_step), size_);
    chunks_ = size_ == 0 ? 1 : divide_up(size_, length_);
  }

  std::size_t run() {
    // A single chunk has nothing to overlap with, and is not worth pinning memory for.
    if (chunks_ > 1) conveyor_ = runtime_of(device_).conveyor(pump_slots * bytes_of(length_));
    if (conveyor_) {
      run_overlapped();
    } else {
      run_in_turn();
    }
    device_.synchronize();
    return results_;
  }

 private:
  struct Slot {
    Chunk whole;
    std::vector<std::byte*> staged_inputs{};
    std::byte* staged_output = nullptr;
    std::byte* staged_count = nullptr;
    Copier::Batch copies{};
    Mark done{};
  };

  bool is_counted() const { return drain_ && feed_.call.spec->ends_at_count(); }

  void add_columns(const HostNode& operand) {
    for (const HostNode& argument : operand.arguments) add_columns(argument);
    if (!operand.column) return;
    if (columns_.empty()) size_ = operand.column->size;
    require_same_size(size_, operand.column->size);
    item_bytes_ += columns_.emplace_back(*operand.column).layout->size;
  }

  void check_output() const {
    if (!is_counted() && drain_->size != size_)
      refuse(fmt::format("an input of {} elements has an output of {}", size_, drain_->size), "make them equal.");
    for (const HostMemory& column : columns_) {
      const bool in_place = !is_counted() && column.address == drain_->address && *column.layout == *drain_->layout;
      const Region input{const_cast<void*>(column.address), size_};
      if (in_place || !overlap(input, *column.layout, {drain_->address, drain_->size}, *drain_->layout)) continue;
      refuse("the output overlaps an input", "write to separate memory. Only a scan may write exactly where it reads.");
    }
  }

  /// `next` is the position among all columns of the operand's first, and moves past its last.
  Node node_in(const Chunk& chunk, const HostNode& operand, std::size_t& next) const {
    if (operand.column) return Node::array(chunk.inputs[next++]);
    std::vector<Node> arguments;
    for (const HostNode& argument : operand.arguments) arguments.push_back(node_in(chunk, argument, next));
    if (!arguments.empty()) return Node::map(operand.node, arguments);
    // What is on the device already is not cut, so it lines up with the columns only if they are not cut either.
    if (operand.node->is_scalar() || (chunks_ == 1 && operand.node->size == size_)) return operand.node;
    refuse(fmt::format("an Array or a view of {} elements is read beside {} on the host, which come in {} chunk(s)",
                       operand.node->size, size_, chunks_),
           "pass as many elements on the host, in a vector or a span. To index an Array, pass table(array).");
  }

  void work_on(const Chunk& chunk) const {
    Call call = feed_.call;
    for (std::size_t next = 0; const auto& [role, operand] : feed_.operands)
      call.with(role, node_in(chunk, operand, next));
    if (drain_) call.into(Node::array(*chunk.output), chunk.count ? Node::array(*chunk.count) : Node());
    work_(call, chunk.first);
  }

  /// Gives the bytes of a slot, which has a cache line for a count too.
  std::size_t bytes_of(std::size_t length) const { return length * item_bytes_ + chunk_step; }

  Slot& add_slot() {
    Chunk whole{.first = 0, .size = length_};
    for (const HostMemory& column : columns_)
      whole.inputs.push_back(Memory::allocate(device_, *column.layout, length_));
    if (drain_) whole.output = Memory::allocate(device_, *drain_->layout, length_);
    if (is_counted()) whole.count = Memory::allocate(device_, layout_of<i64>(), 1);
    return slots_.emplace_back(Slot{whole});
  }

  Slot& slot_of(std::size_t turn) { return slots_[turn % slots_.size()]; }

  Chunk chunk_of(std::size_t turn) {
    Chunk chunk = slot_of(turn).whole;
    chunk.first = (feed_.call.keywords.reverse ? chunks_ - 1 - turn : turn) * length_;
    chunk.size = std::min(length_, size_ - chunk.first);
    for (Memory& input : chunk.inputs) input.size = chunk.size;
    if (chunk.output) chunk.output->size = chunk.size;
    return chunk;
  }

  const std::byte* source_of(std::size_t column, const Chunk& chunk) const {
    const HostMemory& memory = columns_[column];
    return static_cast<const std::byte*>(memory.address) + chunk.first * memory.layout->size;
  }

  void drop_sources(const Chunk& chunk) const {
    for (const HostMemory& column : columns_) column.drop_pages(chunk.first, chunk.size);
  }

  /// Hands over a chunk's `count` results. `copy(to, n)` puts the first n somewhere, and `view()` gives them in place.
  template <class Copy, class View>
  void deliver(const Chunk& chunk, std::size_t count, const Copy& copy, const View& view) {
    const std::size_t first = is_counted() ? results_ : chunk.first;
    results_ += count;
    if (count == 0) return;
    if (drain_->consume) return drain_->consume(first, view(), count);
    if (first >= drain_->size) return;
    copy(static_cast<std::byte*>(drain_->address) + first * drain_->layout->size,
         std::min(count, drain_->size - first));
  }

  void report(const Chunk& chunk) const {
    if (feed_.progress) feed_.progress(feed_.call.keywords.reverse ? size_ - chunk.first : chunk.first + chunk.size);
  }

  void run_in_turn() {
    add_slot();
    const bool shares_memory = device_.name() == "cpu";
    std::vector<std::byte> downloaded;
    for (std::size_t turn = 0; turn < chunks_; ++turn) {
      Chunk chunk = chunk_of(turn);
      for (std::size_t i = 0; i < chunk.inputs.size(); ++i) {
        Memory& input = chunk.inputs[i];
        const Region source{const_cast<std::byte*>(source_of(i, chunk)), chunk.size};
        // No field needs more alignment than the lowest bit of its element's size.
        if (shares_memory && is_aligned(source, std::min(input.layout->size & -input.layout->size, 8U))) {
          input.address = source.address;
        } else {
          input.upload(source.address, chunk.size);
        }
      }
      work_on(chunk);
      device_.synchronize();
      drop_sources(chunk);
      if (drain_) {
        const std::size_t count = chunk.count ? Scalar<i64>(Array<i64>(*chunk.count)).get() : chunk.size;
        const auto copy = [&](void* to, std::size_t n) { chunk.output->slice(0, n).download(to, n); };
        deliver(chunk, count, copy, [&]() -> const void* {
          if (shares_memory) return chunk.output->address;
          downloaded.resize(length_ * drain_->layout->size);
          copy(downloaded.data(), count);
          return downloaded.data();
        });
      }
      report(chunk);
    }
  }

  void run_overlapped() {
    std::byte* next = conveyor_->staging();
    const auto stage = [&](std::size_t bytes) { return std::exchange(next, next + bytes); };
    while (slots_.size() < std::min(pump_slots, chunks_)) {
      Slot& slot = add_slot();
      for (const HostMemory& column : columns_) slot.staged_inputs.push_back(stage(length_ * column.layout->size));
      if (drain_) slot.staged_output = stage(length_ * drain_->layout->size);
    }
    for (Slot& slot : slots_) slot.staged_count = stage(chunk_step);
    copier_.emplace(slots_.size() * bytes_of(length_));
    for (std::size_t turn = 0; turn < slots_.size(); ++turn) fill(turn);
    // Earlier work may still use memory that was freed and has now been given to a slot.
    device_.synchronize();
    for (std::size_t turn = 0; turn < chunks_ + slots_in_flight; ++turn) {
      if (turn < chunks_) launch(turn);
      if (turn >= slots_in_flight) retire(turn - slots_in_flight);
    }
  }

  void fill(std::size_t turn) {
    Slot& slot = slot_of(turn);
    const Chunk chunk = chunk_of(turn);
    for (std::size_t i = 0; i < chunk.inputs.size(); ++i)
      copier_->start(slot.copies, slot.staged_inputs[i], source_of(i, chunk),
                     chunk.size * chunk.inputs[i].layout->size);
  }

  void launch(std::size_t turn) {
    Slot& slot = slot_of(turn);
    const Chunk chunk = chunk_of(turn);
    copier_->finish(slot.copies);
    for (std::size_t i = 0; i < chunk.inputs.size(); ++i)
      conveyor_->send(chunk.inputs[i].address, slot.staged_inputs[i], chunk.size * chunk.inputs[i].layout->size);
    work_on(chunk);
    // All of the output comes back, on a link that is idle in that direction, rather than wait to learn the count.
    if (drain_) conveyor_->fetch(slot.staged_output, chunk.output->address, chunk.size * drain_->layout->size);
    if (chunk.count) conveyor_->fetch(slot.staged_count, chunk.count->address, sizeof(i64));
    slot.done = conveyor_->mark();
    drop_sources(chunk);
  }

  void retire(std::size_t turn) {
    Slot& slot = slot_of(turn);
    const Chunk chunk = chunk_of(turn);
    slot.done(true);
    // The slot's next launch waits for its batch, and so for the results to be out of its staging too.
    if (drain_) {
      u64 count = chunk.size;
      if (chunk.count) std::memcpy(&count, slot.staged_count, sizeof count);
      const auto copy = [&](void* to, std::size_t n) {
        copier_->start(slot.copies, to, slot.staged_output, n * drain_->layout->size);
      };
      deliver(chunk, count, copy, [&] { return slot.staged_output; });
    }
    if (turn + pump_slots < chunks_) {
      fill(turn + pump_slots);
    } else {
      copier_->finish(slot.copies);
    }
    report(chunk);
  }

  const Feed& feed_;
  const Device& device_;
  const std::optional<Drain>& drain_;
  Callback<Call&, std::size_t> work_;
  std::vector<HostMemory> columns_;
  std::size_t size_ = 0;
  std::size_t item_bytes_ = 0;
  std::size_t length_ = 0;
  std::size_t chunks_ = 0;
  std::size_t results_ = 0;

  // The threads use the staging, and the conveyor uses the slots, so they must end in the reverse of this order.
  std::vector<Slot> slots_;
  std::shared_ptr<Conveyor> conveyor_;
  std::optional<Copier> copier_;
};

}  // namespace

std::size_t pump(const Feed& feed, const std::optional<Drain>& drain, Callback<Call&, std::size_t> work) {
  if (runtime_of(*feed.call.device).defers())
    refuse("a streamed operation cannot be recorded or captured, because it waits", "call it before or after.");
  if (is_explaining())
    refuse("explain() cannot describe a streamed operation", "give it the same operation on an Array of one chunk.");
  Pump pump(feed, drain, work);
  try {
    return pump.run();
  } catch (...) {
    // A chunk that is still under way may trap, which must not strike the caller's next call.
    const std::exception_ptr first = std::current_exception();
    try {
      feed.call.device->synchronize();
    } catch (const Error&) {
      std::rethrow_exception(first);
    }
    throw;
  }
}

}  // namespace upsweep::detail

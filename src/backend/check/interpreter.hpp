// Runs the lanes of one launch, a slice at a time, in whatever order the scheduler asks.
#pragma once

#include <array>
#include <optional>

#include "backend/check/code.hpp"
#include "backend/check/memory.hpp"
#include "runtime/backend.hpp"

namespace upsweep::check {

struct Lane {
  enum class State : u8 { running, waiting, done };

  struct Copy {
    u32 instruction;
    u64 word;
    std::array<u64, 16> words;
  };

  State state = State::done;
  u32 next = 0;  ///< The step that it runs next, or waits at.
  std::vector<u64> values;
  std::vector<Copy> copies;
  Viewpoint viewpoint;

  u64 open_ended_turns = 0;      ///< The turns of the lambda's loop that it is in, and of those inside that.
  u64 variables = 0;             ///< A hash of all its variables.
  u64 last_turn = 0;             ///< A hash of the loop and the variables when it last went round a loop.
  std::optional<u32> last_loop;  ///< That loop's position in the kernel.
};

struct Group {
  u32 index = 0;
  u32 live_lanes = 0;
  std::vector<Lane> lanes;
  std::vector<BufferMemory> buffers;
  std::vector<std::byte> shared;
  std::vector<u8> shared_initialised;
  bool has_used_atomics = false;
};

class Interpreter {
 public:
  /// `buffers` has an entry for each of the kernel's, which is empty for a shared one.
  Interpreter(const Code& code, u32 groups, std::vector<BufferMemory> buffers, std::span<const u64> arguments,
              std::optional<Fault>& fault);

  /// Sets `group` up as group number `index`, reusing its memory.
  void start(Group& group, u32 index) const;
  /// Runs a lane until it waits, ends, or does something that another lane could be waiting for.
  void run_slice(Group& group, Lane& lane);

  /// Grows whenever anything happens that could end a wait.
  u64 progress() const { return progress_ + memory_.version(); }
  /// The same, leaving out what lanes do in private, as one that counts its turns while it waits does.
  u64 visible_progress() const { return visible_progress_ + memory_.version(); }

  const ir::Kernel& kernel() const { return kernel_; }
  u32 groups() const { return groups_; }

 private:
  /// For all but arithmetic. Returns whether the slice goes on.
  bool perform(Group& group, Lane& lane, const Step& step);
  void access_memory(Group& group, Lane& lane, const Step& step);
  /// For the vector instructions that need more than one component of an operand.
  void cross_components(Lane& lane, const Step& step) const;
  void print(const Lane& lane, const ir::Instruction& instruction) const;
  bool go_round(Lane& lane, const Step& end);
  void stop(Group& group, Lane& lane, Lane::State state);
  void meet(Group& group, std::span<Lane> lanes, bool whole_group);
  void exchange(std::span<Lane> lanes, const Step& step) const;

  const Code& code_;
  const ir::Kernel& kernel_;
  u32 groups_;
  std::vector<BufferMemory> buffers_;
  std::span<const u64> arguments_;
  std::optional<Fault>& fault_;
  CheckedMemory memory_;
  u64 progress_ = 0;
  u64 visible_progress_ = 0;
};

}  // namespace upsweep::check

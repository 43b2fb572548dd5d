// The scratch and state of work that takes turns: that of one stream, one recording or one captured graph.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/scalars.hpp"

namespace upsweep {

class Workspace {
 public:
  /// Throws if memory is short.
  using Allocate = std::function<std::shared_ptr<void>(u64 bytes, bool zeroed)>;

  struct Block {
    std::shared_ptr<void> memory;
    u64 bytes = 0;
  };

  /// Work that is `replayed` goes on using the blocks that later work has outgrown, so those are kept.
  Workspace(Allocate allocate, bool replayed) : allocate_(std::move(allocate)), replayed_(replayed) {}

  const Block& scratch(u64 bytes) { return reserve(scratch_, bytes, false); }
  /// Zeroed when it is new.
  const Block& state(u64 bytes) { return reserve(state_, bytes, true); }

  /// Work that is replayed needs its kernels for as long as its memory.
  void keep(std::shared_ptr<const void> needed) {
    if (replayed_) kept_.push_back(std::move(needed));
  }

  void drop_scratch() { drop(scratch_); }
  void drop_state() { drop(state_); }
  u64 bytes() const { return scratch_.bytes + state_.bytes; }

 private:
  void drop(Block& block) {
    keep(block.memory);
    block = {};
  }

  const Block& reserve(Block& block, u64 bytes, bool zeroed) {
    if (bytes <= block.bytes) return block;
    drop(block);
    // Some slack, so that lengths that creep up do not reallocate on every call.
    const u64 roomy = round_up<u64>(bytes + std::min(bytes / 8, bytes / 64 + (u64{1} << 20)), 4096);
    return block = {allocate_(roomy, zeroed), roomy};
  }

  Allocate allocate_;
  bool replayed_;
  Block scratch_;
  Block state_;
  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace upsweep

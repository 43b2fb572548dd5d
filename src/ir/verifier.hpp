#pragma once

#include <vector>

#include "ir/instruction.hpp"

namespace upsweep::ir {

/// Checks a kernel one instruction at a time, so that the DSL can refuse a mistake on the line that makes it.
class Verifier {
 public:
  /// Checks the first instruction that has not been checked yet.
  void check_next(const Kernel& kernel);
  /// Checks the remaining instructions, and what concerns the kernel as a whole.
  void finish(const Kernel& kernel);
  /// Forgets all but the first `count` instructions, keeping the memory.
  void rewind(u32 count);

  /// Throws, blaming `user`, unless the result at `id` may be used here.
  void require_visible(const Instruction& user, u32 id) const;
  bool inside_loop(const Kernel& kernel) const;
  std::size_t open_regions() const { return open_.size(); }

 private:
  void check_operands(const Kernel& kernel, const Instruction& instruction) const;
  void follow_regions(const Kernel& kernel, const Instruction& instruction);

  std::vector<bool> visible_;  ///< For each checked instruction, whether its result may be used here.
  std::vector<u32> open_;      ///< Where each open region starts.
};

}  // namespace upsweep::ir

#pragma once

#include <future>
#include <vector>

#include "ir/size_table.hpp"
#include "runtime/backend.hpp"

namespace upsweep::detail {

/// An array, as a program sees it.
struct Region {
  void* address;
  u64 count;
};

/// A program that is ready to run, and finds its arguments by position.
struct Plan {
  /// A buffer of a kernel.
  struct Use {
    ir::Storage storage;
    std::size_t position;  ///< In `arguments` or `scratch`.
  };

  struct Launch {
    std::string name;
    std::shared_ptr<const CompiledKernel> kernel;  ///< This is null until some run has groups for it.
    SizeTable::Slot groups;
    std::vector<Use> buffers;
    std::vector<SizeTable::Slot> scalars;
  };

  struct Scratch {
    SizeTable::Slot count;
    u32 element_bytes;
  };

  std::string name;  ///< For profilers.
  std::vector<ir::BufferId> arguments;
  std::vector<Size> parameters;
  SizeTable sizes;
  std::vector<Scratch> scratch;
  SizeTable::Slot state_words = 0;
  std::vector<Launch> launches;
};

/// Gives a compilation a thread of its own, unless the user has asked for just one.
std::launch compiling_policy();

}  // namespace upsweep::detail

// Building a kernel, and what its lanes know of each other.
#pragma once

#include <source_location>
#include <string>

#include "upsweep/dsl/buffer.hpp"
#include "upsweep/dsl/control.hpp"
#include "upsweep/dsl/math.hpp"
#include "upsweep/dsl/parameter.hpp"
#include "upsweep/ir/program.hpp"
#include "upsweep/ir/target.hpp"

namespace upsweep {

struct Grid {
  Size groups = 1;
  std::uint32_t group_size = 1;
  std::uint32_t groups_per_processor = 0;  ///< How many should fit at once, which limits registers. 0 leaves it open.
};

/// A program of one launch, in which every lane of every group runs what `body` builds. fuse() joins several.
Program kernel(std::string name, const Target& target, const Grid& grid, const Block& body);

// These are u32.
Value group_index();
Value group_count();
Value lane_index();      ///< Within the group.
Value subgroup_index();  ///< Within the group.
Value subgroup_lane();   ///< Within the subgroup.
/// The lane's position in the whole grid, as a u64.
Value global_index();

// Of the kernel being built.
std::uint32_t group_size();
std::uint32_t subgroup_size();

/// Waits for every lane of the group, and orders their memory accesses.
void barrier(std::source_location location = std::source_location::current());
/// Lets other work run for about this long.
void pause_for(std::uint32_t nanoseconds);

// Every lane of the subgroup must reach each of these together. Only the barrier orders memory.
void subgroup_barrier(std::source_location location = std::source_location::current());
/// The value in `lane`, modulo the subgroup size.
Value shuffle(Value value, Value lane, std::source_location location = std::source_location::current());
Record shuffle(const Record& record, Value lane, std::source_location location = std::source_location::current());
/// The value `distance` lanes earlier, or the lane's own where there is none.
Value shuffle_up(Value value, std::uint32_t distance, std::source_location location = std::source_location::current());
Record shuffle_up(const Record& record, std::uint32_t distance,
                  std::source_location location = std::source_location::current());
/// A u64 with a bit for each lane whose `condition` holds.
Value ballot(Value condition, std::source_location location = std::source_location::current());
/// A u64 with a bit for each lane that has the same integer.
Value match(Value value, std::source_location location = std::source_location::current());

}  // namespace upsweep

// The three-pass scan (Harris, Sengupta and Owens, 2007). It moves twice the memory of the chained scan, but each
// pass is a program of its own, on partial results that the caller owns.
#include "collective/lanes.hpp"
#include "ops/requirement.hpp"
#include "ops/scan.hpp"
#include "ops/tuning.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep {

u32 scan_block_size(const Target& target, const Monoid& op) { return tuning::block_tiling(target, op).tile_size(); }

Program scan_blocks_program(const Target& target, const Source& source, const Buffer& out, const Buffer& totals,
                            const Monoid& op, const ScanBlocksProgramOptions& options) {
  const Tiling tiling = tuning::block_tiling(target, op);
  const Size blocks = ceil_div(source.capacity(), tiling.tile_size());
  const Program program = kernel("scan_blocks", target, tiling.grid(blocks), [&] {
    const auto keep_total = [&](const Record& total) {
      if_(lane_index() == 0, [&] { totals.store(group_index(), total); });
      return op.identity();
    };
    scan_tile({target, tiling, group_index(), source.length(), keep_total}, source, out, op, options.exclusive);
  });
  return requiring_room(requiring_room(program, "the output of scan_blocks", out, source.capacity()),
                        "the buffer of block totals", totals, blocks);
}

Program scan_totals_program(const Target& target, const Buffer& totals, const Monoid& op) {
  const u32 block = scan_block_size(target, op);
  // No device holds more than this, which bounds the levels for a size of which nothing is known.
  constexpr u64 most_totals = u64{1} << 36;
  if (totals.size().facts().most <= block) {
    return scan_program(target, totals, totals, op, {.strategy = ScanStrategy::one_group});
  }
  const Buffer upper = Buffer::scratch(totals.id()->name + "_totals", Layout::of(op.types()),
                                       ceil_div(minimum(totals.size(), most_totals), block));
  return fuse({scan_blocks_program(target, totals, totals, upper, op), scan_totals_program(target, upper, op),
               add_offsets_program(target, totals, totals, upper, op)});
}

Program add_offsets_program(const Target& target, const Source& source, const Buffer& out, const Buffer& totals,
                            const Monoid& op) {
  const u32 block = scan_block_size(target, op);
  const Source offsets = Source::generate(
      out.size(), [&](Value index) { return Source(totals).at_or(index >= block, index / block - 1, op.identity()); });
  const auto add_offset = [&](const Record& both) { return reduce_run(equal_parts(both, 2), op); };
  Program program = copy_program(target, Source::zip({offsets, out}).limited_to(source).map(add_offset), out);
  program.launches[0].kernel.name = "add_offsets";
  return requiring_room(program, "the buffer of block totals", totals, ceil_div(source.capacity(), block));
}

}  // namespace upsweep

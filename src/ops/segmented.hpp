// What reduce_program and scan_program do when they are given Segments.
#pragma once

#include "ops/segmentation.hpp"
#include "upsweep/ops/programs.hpp"

namespace upsweep {

/// Throws if the input is cut in more than one of these ways.
void require_one_cut_at_most(bool axis, bool offsets, bool keys);

/// Whether the input is cut at all. Throws if it is cut in two ways at once.
bool is_segmented(const Segments& segments);

Program segmented_reduce_program(const Target& target, const Source& source, const Sink& sink, const Monoid& op,
                                 const ReduceProgramOptions& options);
Program segmented_scan_program(const Target& target, const Source& source, const Sink& sink, const Monoid& op,
                               const ScanProgramOptions& options);

using WriteTotal = std::function<void(Value segment, const Record& total)>;
/// For offsets into single elements, on a target with groups.
Program reduce_few_segments(const Target& target, const Segmentation& segments, const Monoid& op,
                            const WriteTotal& write);

}  // namespace upsweep

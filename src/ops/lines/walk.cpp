#include "ops/lines/walk.hpp"

#include "ops/each.hpp"
#include "ops/tile_schedule.hpp"

namespace upsweep {

LineScan::Start LineScan::start_of(Value index) const {
  const Size& width = across ? across->axis.result_row : row;
  const Value outer = quotient(index, width), result = index + outer * (narrow(axis.length) - 1) * narrow(width);
  if (!across) return {result, result};
  const Size inner = across->axis.inner.value_or(1);
  return {result + quotient(result, inner) * (narrow(across->axis.length) - 1) * narrow(inner), result};
}

Record LineScan::initial(Value element) const {
  if (!options.inits) return initial_value(options.init, op);
  const Value item = quotient(element, row);
  return op.admit(*options.inits).at(element - (item - quotient(item, axis.length)) * narrow(row));
}

Program scan_lines(const Target& target, const LineScan& scan, const std::function<Program()>& otherwise) {
  const auto on_cores = scan.across ? reduce_walked_lines_on_cores : walk_lines_on_cores;
  const auto walk_whole = [&] { return target.serial ? on_cores(target, scan) : walk_lines_in_lanes(target, scan); };
  const bool is_chained =
      !target.serial && tuning::scan_strategy(target, ~u64{0}, scan.options.strategy) == ScanStrategy::chained;
  if (!is_chained && !otherwise) return walk_whole();
  return either(tuning::walks_whole_lines(target, scan.axis, scan.row), walk_whole,
                [&] { return is_chained ? scan_lines_in_tiles(target, scan) : otherwise(); });
}

Program reduce_of_scan_program(const Target& target, const FusedScan& scan, const Crossing& crossing,
                               const Source& view, const Sink& sink, const Monoid& op) {
  const Segments& segments = scan.options.segments;
  const LineScan lines{scan.op.admit(scan.items),
                       scan.op,
                       scan.options,
                       segments.axis.value(),
                       segments.row.value_or(1),
                       tuning::count_type(target, view.capacity()),
                       sink,
                       LineScan::Across{crossing, scan.results, view, op}};
  return scan_lines(target, lines, {});
}

}  // namespace upsweep

// The scans and the reductions.
#include <fmt/format.h>

#include "array/call_summary.hpp"
#include "base/refuse.hpp"
#include "dynamic/arguments.hpp"
#include "dynamic/families.hpp"
#include "upsweep/array/machine.hpp"

namespace upsweep::dynamic {
namespace {

using detail::Call;
using detail::Reduction;

Results scan(const Request& request, std::size_t strategy) {
  const Operand& x = input_of(request);
  const Cutting cutting(request);
  const Accumulation accumulation(request, x.types);
  const bool flat = !cutting.axis && !cutting.offsets;
  Results results = outputs(request, accumulation.results, flat ? Shape{x.size()} : x.shape, flat);
  if (cutting.row == 0) return results;
  detail::run_scan(request.device, extent_of(x), request.keywords.exclusive, request.keywords.reverse,
                   detail::Cuts::of(cutting), static_cast<ScanStrategy>(strategy),
                   [&](Call& call) { x.describe(call), accumulation.describe(call), describe_outputs(call, results); });
  return results;
}

Results scan_states(const Request& request, std::size_t strategy) {
  const Operand &x = input_of(request), &transitions = request.operands[Role::transitions].value();
  const std::optional<Operand>& given = request.operands[Role::outputs];
  const Shape& shape = transitions.shape;
  if (shape.size() != 2 || (given && given->shape != shape)) {
    refuse(fmt::format("the transitions have the shape {}{}", to_string(shape),
                       given ? ", and the outputs " + to_string(given->shape) : ""),
           "give each table a row for each state and a column for each symbol.");
  }
  u64 init = 0;
  if (!request.keywords.init.empty())
    init = detail::field_bits(Constant(request.keywords.init, {Type::u64}, "init"), 0);
  const Types types = result_types(request, given ? given->types : Types{shape[0] <= 256 ? Type::u8 : Type::i32});
  Results results = outputs(request, types, {x.size()}, true);
  const ScanStatesOptions options{request.keywords.exclusive, init, static_cast<ScanStrategy>(strategy)};
  detail::run_scan_states(request.device, x.size(), shape[0], hold(transitions),
                          given ? std::optional(hold(*given)) : std::nullopt, options, [&](Call& call) {
                            x.describe(call);
                            describe_outputs(call, results);
                          });
  return results;
}

Results reduce_as(Reduction which, const Request& request, std::size_t strategy, const Types& types,
                  detail::Walk describe) {
  const Operand& x = input_of(request);
  const Cutting cutting(request);
  Shape shape = cutting.axis ? x.shape : Shape();
  if (cutting.axis) shape.erase(find_axis(shape, *request.keywords.axis));
  if (cutting.offsets) shape = with_first(x.shape, {std::max<std::size_t>(cutting.offsets->extent().size, 1) - 1});
  Results results = outputs(request, types, shape, shape.empty());
  if (cutting.row == 0) return results;
  detail::run_reduction(request.device, extent_of(x), which, detail::Cuts::of(cutting),
                        static_cast<ReduceStrategy>(strategy),
                        [&](Call& call) { describe(call), describe_outputs(call, results); });
  return results;
}

Results reduce(const Request& request, std::size_t strategy) {
  const Operand& x = input_of(request);
  const Accumulation accumulation(request, x.types);
  return reduce_as(Reduction::reduce, request, strategy, accumulation.results,
                   [&](Call& call) { x.describe(call), accumulation.describe(call); });
}

template <Reduction which, Type type>
Results named_reduction(const Request& request, std::size_t strategy) {
  return reduce_as(which, request, strategy, result_types(request, {type}), input_of(request).describe);
}

}  // namespace

std::vector<Operation> totals() {
  const Names reductions{"automatic", "tree", "atomic"};
  return {
      streamed_as(Streaming::scan, {"scan", scan_strategies(), scan}),
      {"scan_states", scan_strategies(), scan_states, Role::transitions},
      streamed_as(Streaming::reduce, {"reduce", reductions, reduce}),
      streamed_as(Streaming::sum, {"count_nonzero", reductions, named_reduction<Reduction::count_nonzero, Type::i64>}),
      streamed_as(Streaming::sum, {"popcount", reductions, named_reduction<Reduction::popcount, Type::i64>}),
      streamed_as(Streaming::sum, {"any", reductions, named_reduction<Reduction::any, Type::boolean>}),
      streamed_as(Streaming::product, {"all", reductions, named_reduction<Reduction::all, Type::boolean>}),
      {"argmin", {"automatic", "tree"}, named_reduction<Reduction::argmin, Type::i64>},
      {"argmax", {"automatic", "tree"}, named_reduction<Reduction::argmax, Type::i64>}};
}

}  // namespace upsweep::dynamic

// Select, nonzero and partition.
#include "dynamic/arguments.hpp"
#include "dynamic/families.hpp"

namespace upsweep::dynamic {
namespace {

using detail::Call;
using detail::Compaction;

template <Compaction which>
Results compact(const Request& request, std::size_t strategy) {
  const Operand& x = input_of(request);
  const std::optional<Operand>& mask = request.operands[Role::keep];
  if (mask) require_one_each(x, *mask, "mask");
  const Types types = result_types(request, which == Compaction::nonzero ? Types{Type::i64} : x.types);
  Results results =
      counted_outputs(request, types, which == Compaction::partition ? x.size() : room_for(request, x.size()));
  detail::run_compaction(request.device, x.size(), which, static_cast<ScanStrategy>(strategy), [&](Call& call) {
    x.describe(call);
    if (mask) mask->describe(call);
    if (request.keywords.predicate) call.predicate(*request.keywords.predicate);
    describe_outputs(call, results, {types.size()});
  });
  return results;
}

}  // namespace

std::vector<Operation> compactions() {
  return {
      {"select", scan_strategies(), compact<Compaction::select>, Role::keep, Count::ends_results, Streaming::selection},
      {"nonzero", scan_strategies(), compact<Compaction::nonzero>, {}, Count::ends_results, Streaming::positions},
      {"partition", scan_strategies(), compact<Compaction::partition>, Role::keep, Count::divides_results}};
}

}  // namespace upsweep::dynamic

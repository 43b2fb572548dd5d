// Runs of equal keys, searching and repeating.
#include "upsweep/array/keyed.hpp"

#include "dynamic/arguments.hpp"
#include "dynamic/families.hpp"

namespace upsweep::dynamic {
namespace {

using detail::Call;

Results reduce_by_key(const Request& request, std::size_t strategy) {
  const Operand &keys = input_of(request), &values = request.operands[Role::values].value();
  require_one_each(keys, values, "values");
  const Accumulation accumulation(request, values.types, keys.types.size());
  const Types types = joined(result_types(request, keys.types), accumulation.results);
  Results results = counted_outputs(request, types, room_for(request, keys.size()));
  detail::run_reduce_by_key(request.device, static_cast<ScanStrategy>(strategy), [&](Call& call) {
    keys.describe(call), values.describe(call), accumulation.describe(call);
    describe_outputs(call, results, {keys.types.size(), accumulation.results.size()});
  });
  return results;
}

Results run_lengths(const Request& request, std::size_t strategy) {
  const Operand& x = input_of(request);
  Results results =
      counted_outputs(request, result_types(request, joined(x.types, {Type::i64})), room_for(request, x.size()));
  detail::run_run_lengths(request.device, static_cast<ScanStrategy>(strategy),
                          [&](Call& call) { x.describe(call), describe_outputs(call, results, {x.types.size(), 1}); });
  return results;
}

Results unique(const Request& request, std::size_t strategy) {
  const Operand& x = input_of(request);
  Results results = counted_outputs(request, result_types(request, x.types), room_for(request, x.size()));
  detail::run_unique(request.device, static_cast<ScanStrategy>(strategy),
                     [&](Call& call) { x.describe(call), describe_outputs(call, results, {x.types.size()}); });
  return results;
}

Results searchsorted(const Request& request, std::size_t /*strategy*/) {
  const Operand &sorted = input_of(request), &queries = request.operands[Role::queries].value();
  Results results = outputs(request, result_types(request, {Type::i64}), queries.shape, true);
  detail::run_searchsorted(request.device, sorted.size(), queries.size(), request.keywords.side, [&](Call& call) {
    sorted.describe(call), queries.describe(call);
    describe_outputs(call, results);
  });
  return results;
}

Results repeat(const Request& request, std::size_t strategy) {
  const Operand &values = input_of(request), &given = request.operands[Role::counts].value();
  const Constant zero({Number::of(0)}, given.types, "counts");
  const auto for_each_value = [&](Call& call) {
    call.constant(detail::element_of(u32{0}), values.size());
    call.gather([&] { given.describe(call); }, zero);
  };
  const bool serves_all = given.shape == Shape{1} && values.size() != 1;
  const Operand counts = serves_all ? Operand{given.types, values.shape, for_each_value} : given;
  require_one_each(values, counts, "counts");
  const auto run = [&](detail::Walk describe_results) {
    detail::run_repeat(request.device, static_cast<ScanStrategy>(strategy),
                       [&](Call& call) { values.describe(call), counts.describe(call), describe_results(call); });
  };
  const auto wait_for_total = [&] {
    const Scalar<i64> total(request.device);
    run([&](Call& call) { call.discard(values.types.size()), call.write(memory_of(total)); });
    return static_cast<std::size_t>(total.get());
  };
  const std::size_t room = request.keywords.capacity || !request.out.empty() ? room_for(request, 0) : wait_for_total();
  Results results = counted_outputs(request, result_types(request, values.types), room);
  run([&](Call& call) { describe_outputs(call, results, {values.types.size()}); });
  return results;
}

}  // namespace

std::vector<Operation> keyed_operations() {
  return {{"reduce_by_key", scan_strategies(), reduce_by_key, Role::values, Count::ends_results},
          {"run_lengths", scan_strategies(), run_lengths, {}, Count::ends_results},
          {"unique", scan_strategies(), unique, {}, Count::ends_results},
          {"searchsorted", {"automatic"}, searchsorted, Role::queries},
          {"repeat", scan_strategies(), repeat, Role::counts, Count::ends_results}};
}

}  // namespace upsweep::dynamic

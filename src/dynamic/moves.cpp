// Scatter, gather and copy.
#include <fmt/format.h>

#include "base/refuse.hpp"
#include "dynamic/arguments.hpp"
#include "dynamic/families.hpp"

namespace upsweep::dynamic {
namespace {

using detail::Call;

/// Lets `update` work on one array of records, where `out` has a tensor for each field.
void as_records(const Request& request, detail::Callback<const detail::Memory&> update) {
  const Results& fields = request.out;
  if (fields.size() == 1) return update(fields[0].memory);
  Types types;
  for (const Tensor& field : fields) types.push_back(field.type());
  const auto records = detail::Memory::allocate(request.device, layout_for(types), fields[0].memory.size);
  detail::run_copy(request.device, records.size, [&](Call& call) {
    for (const Tensor& field : fields) call.read(field.memory);
    call.zip(fields.size()), call.write(records);
  });
  update(records);
  detail::run_copy(request.device, records.size,
                   [&](Call& call) { call.read(records), describe_outputs(call, fields); });
}

Results scatter(const Request& request, std::size_t strategy) {
  const Keywords& keywords = request.keywords;
  const Operand &values = input_of(request), &indices = request.operands[Role::indices].value();
  const Tensor& out = request.out.at(0);
  const std::size_t row = row_of(out.shape, "out");
  if (!fit_together(values.shape, with_first(out.shape, indices.shape))) {
    refuse(fmt::format("indices of the shape {} into {} need values of the shape {}, not {}", to_string(indices.shape),
                       to_string(out.shape), to_string(with_first(out.shape, indices.shape)), to_string(values.shape)),
           "pass one value, or one row, for each index.");
  }
  for (std::size_t i = 0; i < request.out.size(); ++i)
    require_no_truncation({values.types.at(i)}, request.out[i].type(), "values");
  if (row == 0) return request.out;
  const ScatterOptions options{.op = keywords.op,
                               .unique = keywords.unique,
                               .bounds = keywords.bounds,
                               .deterministic = keywords.deterministic || keywords.monoid,
                               .row = row,
                               .strategy = static_cast<ScatterStrategy>(strategy)};
  std::optional<Accumulation> own_operator;
  if (keywords.monoid) own_operator.emplace(request, values.types);
  as_records(request, [&](const detail::Memory& slots) {
    detail::run_scatter(values.size(), indices.size(), slots, options, [&](Call& call) {
      values.describe(call), indices.describe(call);
      if (own_operator) own_operator->describe(call);
    });
  });
  return request.out;
}

Results gather(const Request& request, std::size_t /*strategy*/) {
  const Operand &values = input_of(request), &indices = request.operands[Role::indices].value();
  const std::size_t row = row_of(values.shape, "the array of values");
  const std::vector<Number>& given = request.keywords.fill;
  const Constant fill(given.empty() ? std::vector{Number::of(0)} : given, values.types, "fill");
  Results results =
      outputs(request, result_types(request, values.types), with_first(values.shape, indices.shape), false);
  if (row == 0) return results;
  detail::run_gather(request.device, values.size(), indices.size(), request.keywords.bounds, row, [&](Call& call) {
    values.describe(call), indices.describe(call);
    call.constant(fill, 1);
    describe_outputs(call, results);
  });
  return results;
}

Results copy(const Request& request, std::size_t /*strategy*/) {
  const Operand& x = input_of(request);
  Results results = outputs(request, result_types(request, x.types), x.shape, true);
  detail::run_copy(request.device, x.size(), [&](Call& call) { x.describe(call), describe_outputs(call, results); });
  return results;
}

}  // namespace

std::vector<Operation> moves() {
  return {{.name = "scatter",
           .strategies = {"automatic", "direct", "by_window"},
           .run = scatter,
           .needs = Role::indices,
           .updates = true},
          {"gather", {"automatic"}, gather, Role::indices},
          {"copy", {"automatic"}, copy}};
}

}  // namespace upsweep::dynamic

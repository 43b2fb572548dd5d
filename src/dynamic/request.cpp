#include "dynamic/request.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "array/explanation.hpp"
#include "base/refuse.hpp"
#include "upsweep/array/copy.hpp"
#include "upsweep/array/results.hpp"

namespace upsweep::dynamic {
namespace {

using detail::Node;
using detail::number_count;
using detail::PooledVector;
using detail::Result;
using detail::Writes;

/// Gives the type of a total of one field, if nothing asks for another. As in NumPy, sums of integers have 64 bits.
Type total_type(const Keywords& keywords, Type type, std::size_t field) {
  if (keywords.monoid) {
    const Type own = keywords.monoid->types().at(field);
    return is_half(type) && own == Type::f32 ? type : own;
  }
  const Op op = field < keywords.ops.size() ? keywords.ops[field] : keywords.op.value_or(Op::add);
  if (is_float(type)) return type;
  if (op == Op::add || op == Op::mul) return integer_type(8, is_signed(type) || type == Type::boolean);
  return op == Op::logaddexp ? Type::f64 : type;
}

const Layout& number_layout(Type type, bool is_complex) {
  return is_complex ? layout_for({type, type}, 1) : layout_for(type);
}

void require_same_kind(bool is_complex, bool goes_to_complex, std::string_view whither) {
  if (is_complex == goes_to_complex) return;
  throw Error(ErrorKind::type, fmt::format("the result is {}, but {} is not", is_complex ? "complex" : "real", whither),
              "convert the input with map() first.");
}

/// Gives a layout for each of the result's tensors. It has the dtype, or else the type of `out`, or else its own.
PooledVector<const Layout*> layouts_of(const Result& result, const Keywords& keywords, std::span<const Tensor> out) {
  PooledVector<const Layout*> layouts;
  for (std::size_t field = 0; field < result.layout->types.size(); field += layouts.back()->types.size()) {
    const bool is_complex = result.layout->starts_complex(field);
    Type type = result.layout->types[field];
    if (result.totals) type = total_type(keywords, type, field);
    if (keywords.narrow && size_of(type) == 8) type = is_float(type) ? Type::f32 : integer_type(4, is_signed(type));
    if (!out.empty()) {
      require_same_kind(is_complex, out[layouts.size()].memory.layout->starts_complex(0), "out");
      type = out[layouts.size()].type();
    }
    if (keywords.dtype) require_same_kind(is_complex, keywords.dtype_is_complex, "the dtype");
    layouts.push_back(&number_layout(keywords.dtype.value_or(type), is_complex));
  }
  return layouts;
}

/// Checks the operators that are given for each number of the elements, and gives both parts of a complex one theirs.
void spread_operators(Keywords& keywords, const Layout& layout) {
  std::vector<Op>& ops = keywords.ops;
  if (ops.size() != number_count(layout)) {
    throw Error(ErrorKind::type,
                fmt::format("there are {} operator(s), for elements of {} field(s)", ops.size(), number_count(layout)),
                "pass one operator for all fields, or one for each.");
  }
  if (ops.size() == 1) keywords.op = ops[0];
  for (auto op = ops.begin(); op != ops.end(); ++op) {
    if (layout.starts_complex(op - ops.begin())) op = ops.insert(op + 1, Op(*op));
  }
}

void require_fields(std::size_t fields, std::size_t arrays) {
  if (arrays == 0 || arrays == fields) return;
  throw Error(ErrorKind::type, fmt::format("the result has {} field(s), but out has {} array(s)", fields, arrays),
              "pass a tuple with an array for each field.");
}

void require_shape(const Result& result, const Tensor& out) {
  if (result.fit == Result::Fit::shape ? out.shape == result.shape
                                       : element_count(out.shape) == element_count(result.shape))
    return;
  refuse(fmt::format("the result has the shape {}, but out has {}", shape_text(result.shape), shape_text(out.shape)),
         "pass an array of the result's shape, or none.");
}

Node unzipped(std::span<const Tensor> fields) {
  if (fields.size() == 1) return fields[0].node();
  PooledVector<Node> nodes;
  for (const Tensor& field : fields) nodes.push_back(field.node());
  return Node::unzip(nodes);
}

/// `role` says what the floats are.
void require_no_truncation(Type given, Type slots, std::string_view role) {
  if (is_float(slots) || !is_float(given)) return;
  throw Error(ErrorKind::type,
              fmt::format("{} of {} would be truncated in slots of {}", role, name_of(given), name_of(slots)),
              fmt::format("make the slots floats, or convert the {} to integers first.", role));
}

/// The operation updates one array, where `out` has a tensor for each field.
void update_slots(Call& call, const Results& out) {
  const Node values = call[Role::x];
  require_fields(number_count(*values->layout), out.size());
  const PooledVector<const Layout*> given = layouts_of({values->layout, {}}, {}, {});
  for (std::size_t i = 0; i < out.size(); ++i) {
    require_same_kind(given[i]->starts_complex(0), out[i].memory.layout->starts_complex(0), "out");
    require_no_truncation(given[i]->types[0], out[i].type(), "values");
  }
  call.with(Role::op, call.keywords.monoid);
  if (out.size() == 1) return call.into(out[0].node()).run();

  const auto copy = [&](const Node& from, const Node& to) { Call(detail::copy_spec).of(from).into(to).run(); };
  if (call.keywords.monoid) {
    const Node slots = map_node(unzipped(out)->children, out[0].shape), records = Node::fresh(*slots->layout);
    copy(slots, records);
    call.into(array_node(records.memory(), out[0].shape)).run();
    return copy(Node::array(records.memory()), unzipped(out));
  }
  // Fields are written one by one, so none may fail late, or read what an earlier one has changed.
  Results fields;
  std::vector<Call> calls;
  for (std::size_t field = 0; const Tensor& slots : out) {
    fields.push_back(
        {detail::Memory::allocate(slots.memory.device, *given[fields.size()], values->size), values->shape});
    Call& own = calls.emplace_back(call).of(fields.back().node()).into(slots.node());
    if (!call.keywords.ops.empty()) own.keywords.op = call.keywords.ops[field];
    const Layout& layout = *slots.memory.layout;
    if (own.keywords.op)
      Monoid(std::vector(layout.types.size(), *own.keywords.op), layout);  // It throws if that has no meaning.
    field += layout.types.size();
    Call trial = own;
    check_arrays(trial, infer(trial));
  }
  copy(values, unzipped(fields));
  for (Call& own : calls) own.run();
}

/// Gives the record of these numbers, whose complex ones lie where those of `like` do.
const Layout& joined(std::span<const Layout* const> layouts, const Layout& like) {
  if (layouts.size() == 1) return *layouts[0];
  Types types;
  for (const Layout* each : layouts) types.insert(types.end(), each->types.begin(), each->types.end());
  return layout_for(types, like.real_parts);
}

/// Gives the call what it needs to accumulate in `sums`.
void settle_operator(Call& call, const Layout& sums) {
  const Keywords& keywords = call.keywords;
  call.with(Role::op, keywords.monoid         ? keywords.monoid
                      : !keywords.ops.empty() ? Node::built_in(keywords.ops, sums)
                                              : Node::built_in(keywords.op.value_or(Op::add), sums));
  if (!keywords.init.empty()) call.with(Role::init, constant_node(keywords.init, *call[Role::op]->layout, "init"));
}

}  // namespace

Tensor Tensor::allocate(const Device& device, Type type, const Shape& shape, std::size_t offset) {
  const std::size_t size = element_count(shape);
  return {detail::Memory::allocate(device, layout_for(type), offset + size).slice(offset, size), shape};
}

const Layout& totals_layout(Keywords& keywords, const Layout& input) {
  if (!keywords.ops.empty()) spread_operators(keywords, input);
  return joined(layouts_of({.layout = &input, .shape = {}, .totals = Role::x}, keywords, {}), input);
}

Node result_view(Call call) {
  const Layout& input = *call[Role::x]->layout;
  if (call.spec == &detail::select_spec) return result_node(call, input);
  call.strategy = strategy_of(call);
  const Layout& totals = totals_layout(call.keywords, input);
  settle_operator(call, totals);
  return result_node(call, totals);
}

Results run(Call& call, const Results& out, const Allocate& allocate) {
  const OpSpec& spec = *call.spec;
  Keywords& keywords = call.keywords;
  call.strategy = strategy_of(call);
  call.writes_given = !out.empty() || spec.writes == Writes::tables;
  if (!keywords.ops.empty()) spread_operators(keywords, *call[call[Role::values] ? Role::values : Role::x]->layout);
  if (spec.writes == Writes::slots) {
    update_slots(call, out);
    return out;
  }
  if (keywords.accumulate && out.empty()) refuse("there is nothing to accumulate into", "pass out.");
  if (spec.updates() && !out.empty() && keywords.dtype.value_or(out[0].type()) != out[0].type()) {
    refuse(fmt::format("the dtype is {}, but out holds {}", name_of(*keywords.dtype), name_of(out[0].type())),
           "leave the dtype out.");
  }
  if (!keywords.capacity && !out.empty())
    keywords.capacity = keywords.axis && !out[0].shape.empty() ? out[0].shape[0] : element_count(out[0].shape);

  const detail::Inference inference = infer(call);
  const std::size_t result_count = inference.results.size() - (spec.count != CountUse::none ? 1 : 0);
  std::size_t fields = 0;
  for (const Result& result : std::span(inference.results).first(result_count)) fields += number_count(*result.layout);
  require_fields(fields, out.size());

  Results results;
  results.reserve(fields + 1);
  const auto add_new = [&](const Layout& layout, const Shape& shape) {
    results.push_back(
        {allocate ? allocate(layout, shape) : detail::Memory::allocate(*call.device, layout, element_count(shape)),
         shape});
  };
  for (std::size_t i = 0; i < result_count; ++i) {
    const Result& result = inference.results[i];
    const std::size_t first = results.size();
    const auto layouts = layouts_of(result, keywords, std::span(out).subspan(out.empty() ? 0 : first));
    for (const Layout* layout : layouts)
      out.empty() ? add_new(*layout, result.shape) : require_shape(result, results.emplace_back(out[results.size()]));
    for (Tensor& field : std::span(results).subspan(first)) field.is_whole = result.fit != Result::Fit::any_length;
    call.outputs[i] = unzipped(std::span(results).subspan(first));
    if (!result.totals) continue;
    const Node& summed = call[*result.totals];
    spec.writes == Writes::bins ? require_no_truncation(summed->types()[0], results[first].type(), "weights")
                                : settle_operator(call, joined(layouts, *summed->layout));
  }
  if (spec.count != CountUse::none) {
    add_new(layout_for(keywords.narrow ? Type::i32 : Type::i64), {});
    call.outputs[result_count] = results.back().node();
  }
  fit_outputs(call, inference);
  execute(call, inference);
  if (call.writes_given && spec.count != CountUse::none && detail::is_explaining())
    results.back().memory.upload(std::array<i64, 1>{}.data(), 1);  // The call was only described.
  return results;
}

}  // namespace upsweep::dynamic

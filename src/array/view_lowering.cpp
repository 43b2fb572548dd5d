// Maps and zips that read each other in step become one Source, in which each is computed once however many use it.
// Any other view is inlined wherever it is read. If that would multiply its code, it is evaluated into scratch first.
// So is a transposed view that an operation would read in order, and on a CPU a broadcast of elements that lie apart.
#include "array/view_lowering.hpp"

#include <fmt/format.h>

#include "array/host_check.hpp"
#include "array/strides.hpp"
#include "collective/records.hpp"
#include "ops/each.hpp"
#include "ops/tuning.hpp"

namespace upsweep::detail {

ViewLowering::ViewLowering(const CallGraph& graph, Fusion& fusion, LoweredProgram& lowered,
                           std::function<Source(u32)> evaluate)
    : graph_(graph),
      target_(graph.top.call->device->target()),
      fusion_(fusion),
      lowered_(lowered),
      evaluate_(std::move(evaluate)),
      is_read_in_order_(graph.read_in_order()),
      sources_(graph.vertices.size()) {
  for (const auto& [role, facts] : graph.parameters)
    lowered.parameters.push_back(Size::parameter(fmt::format("{}{}", role, lowered.parameters.size()), facts));
  for (const auto& [layout, vertex, reads, writes] : graph.slots) {
    const u32 alignment = is_aligned(graph.regions[lowered.buffers.size()], ir::vector_bytes) ? ir::vector_bytes : 1;
    const auto declare = writes > 0 ? Buffer::output : Buffer::input;
    lowered.buffers.push_back(declare(writes > 0 ? "out" : "in", *layout, own_parameter(vertex), alignment).id());
  }
}

void ViewLowering::evaluate_repeated() {
  for (u32 vertex = 0; vertex < sources_.size(); ++vertex) {
    if (fusion_.goes_to_scratch(vertex)) sources_[vertex] = evaluated(new_source(vertex), "it is read in many places");
  }
}

const Source& ViewLowering::source(u32 vertex) {
  if (const auto found = substitutes_.find(vertex); found != substitutes_.end()) return found->second;
  if (!sources_[vertex]) sources_[vertex] = new_source(vertex);
  return *sources_[vertex];
}

void ViewLowering::with_substitutes(const std::function<void()>& body) {
  const std::map<u32, Source> outer = substitutes_;
  forget_maps();
  body();
  substitutes_ = outer;
  forget_maps();
}

void ViewLowering::forget_maps() {
  for (u32 vertex = 0; vertex < sources_.size(); ++vertex) {
    if (fusion_.is_member(vertex) && graph_.vertices[vertex].node->has_results) sources_[vertex].reset();
  }
}

Source ViewLowering::evaluated(const Source& view, std::string_view reason) {
  const Buffer elements = Buffer::scratch("view", Layout::of(view.types()), view.capacity());
  lowered_.program = fuse({lowered_.program, copy_once_program(target_, view, elements)});
  lowered_.notes.push_back(fmt::format("a view goes to scratch: {}", reason));
  return Source(elements).limited_to(view);
}

Sink ViewLowering::sink(u32 vertex) {
  const Node::Data& node = *graph_.vertices[vertex].node;
  if (node.kind == Kind::array) return buffer(vertex);
  if (node.kind == Kind::discard) return Sink::discard(node.types().size());
  if (node.kind == Kind::strided)
    return sink(child(vertex, 0)).strided(strides(vertex, buffer(child(vertex, 0)).size()));
  if (node.kind == Kind::map) {
    const u32 converter = child(vertex, 1);
    return sink(child(vertex, 0)).after(graph_.vertices[converter].function->parameters.size(), function(converter));
  }
  std::vector<Sink> parts;
  for (const CallGraph::Edge& edge : graph_.edges_of(vertex)) parts.push_back(sink(edge.vertex));
  return Sink::unzip(parts);
}

BoundFunction ViewLowering::function(u32 vertex) {
  const CallGraph::Vertex& own = graph_.vertices[vertex];
  if (own.edge_count == 0) require_same_on_host(own.node->lambda, *own.function);
  std::vector<BoundTable> tables;
  auto extent = lowered_.parameters.begin() + own.first_parameter;
  for (const CallGraph::Edge& edge : graph_.edges_of(vertex)) {
    const auto first = std::exchange(extent, extent + (edge.rank > 1 ? edge.rank : 0));
    tables.push_back({source(edge.vertex), {first, extent}, edge.rank == 0, edge.is_empty});
  }
  return {*own.function, std::move(tables)};
}

Monoid ViewLowering::monoid(u32 vertex) {
  const Node::Data& node = *graph_.vertices[vertex].node;
  if (node.kind == Kind::built_in) {
    std::vector<Op> ops;
    for (const u64 number : node.numbers) ops.push_back(static_cast<Op>(number));
    return {ops.size() == 1 ? std::vector(node.types().size(), ops[0]) : ops, *node.layout};
  }
  const auto on_both = [combine = function(child(vertex, 0))](const Record& earlier, const Record& later) {
    return combine(joined(earlier, later));
  };
  return {on_both, node.types(), std::span(node.numbers).first(node.types().size()), {node.numbers.back() != 0}};
}

Size& ViewLowering::own_parameter(u32 vertex, std::size_t which) {
  return lowered_.parameters[graph_.vertices[vertex].first_parameter + which];
}

Source ViewLowering::new_source(u32 vertex) {
  const Node::Data& node = *graph_.vertices[vertex].node;
  const auto input = [&] { return source(child(vertex, 0)); };
  switch (node.kind) {
    case Kind::array: return buffer(vertex);
    case Kind::positions: return Source::generate(own_parameter(vertex), [](Value index) { return Record(index); });
    case Kind::take: return input().take(buffer(child(vertex, 1)));
    case Kind::gather: return gathered(vertex);
    case Kind::strided: return strided(vertex);
    case Kind::reversed: return input().reversed();
    case Kind::shifted:
      return input().shifted([distance = own_parameter(vertex)] { return Value(distance); },
                             only_element(source(child(vertex, 1))));
    case Kind::constant: return constant(vertex);
    case Kind::result: return evaluate_(vertex);
    default: return fused(vertex);
  }
}

Source ViewLowering::gathered(u32 vertex) {
  const Source values = source(child(vertex, 1)), indices = source(child(vertex, 0));
  const Supplier fill = only_element(source(child(vertex, 2)));
  if (graph_.vertices[vertex].node->numbers.empty()) return values.gather(indices, fill);
  const Size& size = own_parameter(vertex, 1);
  return values.gather_rows(indices, fill, line_length(vertex, 0), size,
                            tuning::count_type(target_, maximum(size, values.capacity())));
}

/// Gives a parameter of the vertex, or the call's own width of rows if the key says that they are equal.
const Size& ViewLowering::line_length(u32 vertex, std::size_t which) {
  return graph_.vertices[vertex].has_width_of_call ? lowered_.parameters[graph_.width_parameter]
                                                   : own_parameter(vertex, which);
}

/// With a length of its own, a view gets the schedule that an array of that length would.
Strides ViewLowering::strides(u32 vertex, const Size& viewed) {
  const Node::Data& node = *graph_.vertices[vertex].node;
  Strides result{own_parameter(vertex, node.numbers.size()), own_parameter(vertex), {}, stride_class(node, target_)};
  for (std::size_t i = 1; i < node.numbers.size(); i += 2)
    result.axes.push_back({own_parameter(vertex, i), own_parameter(vertex, i + 1)});
  result.axes.back().length = line_length(vertex, node.numbers.size() - 2);
  result.spacing = graph_.vertices[vertex].spacing;
  result.index_type = tuning::count_type(target_, maximum(result.size, viewed));
  return result;
}

Source ViewLowering::strided(u32 vertex) {
  const Source base = source(child(vertex, 0));
  if (is_worth_packing(*graph_.vertices[vertex].node, target_)) return packed(base, strides(vertex, base.capacity()));
  Source view = base.strided(strides(vertex, base.capacity()));
  if (!view.geometry().transposition || !is_read_in_order_[vertex] || repeats(*graph_.vertices[vertex].node) ||
      !tuning::is_transposed_ahead(target_, view.capacity()))
    return view;
  const Buffer dense = Buffer::scratch("transposed", Layout::of(view.types()), view.capacity());
  lowered_.program = fuse({lowered_.program, copy_program(target_, view, dense)});
  lowered_.notes.emplace_back("a view goes to scratch: it is transposed");
  return dense;
}

/// Gives the same broadcast from scratch, which has each element once and in the view's order.
Source ViewLowering::packed(const Source& base, Strides view) {
  Strides once{.size = 1, .first = view.first, .axes = view.axes, .index_type = view.index_type};
  for (std::size_t axis = view.axes.size(); axis-- > 0;) {
    const Size moves = minimum(view.axes[axis].stride, 1);
    once.axes[axis].length = maximum(view.axes[axis].length * moves, 1);
    view.axes[axis].stride = once.size * moves;
    once.size = minimum(once.size * once.axes[axis].length, view.size);
  }
  view.first = 0;
  view.known = {.last = StrideClass::Last::unit};
  return evaluated(base.strided(once), "it repeats elements that lie apart").strided(view);
}

Source ViewLowering::constant(u32 vertex) {
  std::vector<Parameter> fields;
  for (const Type type : graph_.vertices[vertex].node->types()) {
    Size& bits = own_parameter(vertex, fields.size());
    bits = fields.emplace_back(bits.to_string(), type).bits();
  }
  return Source::generate(1, [fields](Value) { return Record(fields.begin(), fields.end()); });
}

Source ViewLowering::fused(u32 root) {
  const Fusion::Region region = fusion_.region(root);
  // All inputs are equally long, so one gives the length: that with a count on the device, if there is one.
  std::vector<Source> inputs;
  for (const u32 vertex : region.inputs) inputs.push_back(source(vertex));
  if (inputs.empty())
    inputs.push_back(Source::generate(own_parameter(region.members[0]), [](Value) { return Record(); }));
  const auto counted = std::ranges::find_if(inputs, &Source::has_device_length);
  const Source all = Source::side_by_side(inputs, counted != inputs.end() ? *counted : inputs[0]);

  std::map<u32, Supplier> scalars;
  for (const u32 vertex : region.scalars) scalars[vertex] = only_element(source(vertex));
  std::map<u32, BoundFunction> functions;
  u32 table_bytes = 0;
  for (const u32 vertex : region.functions)
    table_bytes += functions.emplace(vertex, function(vertex)).first->second.bytes_read(target_);

  const auto compute = [region, scalars, functions, inputs, &graph = graph_](const Record& fields) {
    std::map<u32, Record> elements, scalar_elements;
    auto next = fields.begin();
    for (std::size_t i = 0; i < region.inputs.size(); next += std::ssize(inputs[i++].types()))
      elements[region.inputs[i]] = {next, next + std::ssize(inputs[i].types())};
    for (const auto& [vertex, supply] : scalars) scalar_elements[vertex] = supply();
    for (const u32 member : region.members) {
      Record& element = elements[member];
      for (const CallGraph::Edge& edge : graph.edges_of(member)) {
        if (functions.contains(edge.vertex)) {
          element = functions.at(edge.vertex)(element);
        } else {
          const Record& part = (edge.is_in_step ? elements : scalar_elements).at(edge.vertex);
          element.insert(element.end(), part.begin(), part.end());
        }
      }
    }
    return elements.at(region.members.back());
  };
  return all.map(compute).costing(table_bytes);
}

}  // namespace upsweep::detail

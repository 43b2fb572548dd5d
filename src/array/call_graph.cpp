#include "array/call_graph.hpp"

#include <fmt/format.h>

#include "array/keywords.hpp"
#include "array/strides.hpp"
#include "base/refuse.hpp"
#include "ops/tuning.hpp"
#include "upsweep/array/scan.hpp"

namespace upsweep::detail {
namespace {

/// The tables that the lambda being traced has used so far.
thread_local std::vector<Node>* tables_in_use = nullptr;

thread_local bool thread_is_ending = false;
/// Destructors of static objects may make calls after this has gone.
thread_local struct Spare {
  ~Spare() { thread_is_ending = true; }
  std::unique_ptr<CallGraph> graph;
} spare;

void give_back(CallGraph* used) {
  std::unique_ptr<CallGraph> graph(used);
  graph->clear();
  if (!thread_is_ending) spare.graph = std::move(graph);
}

bool is_in_step(const Node::Data& parent, std::size_t position) {
  const Node::Data& child = *parent.children[position];
  if (parent.kind == Kind::take || parent.kind == Kind::gather) return position == 0 && parent.numbers.empty();
  if (parent.kind != Kind::zip && parent.kind != Kind::map) return false;
  return child.kind != Kind::function && child.kind != Kind::constant && (!child.is_scalar() || parent.is_scalar());
}

/// Gives 0 for a keyword's default, and other numbers for its other values.
u64 keyword_code(auto value) { return static_cast<u64>(value); }
u64 keyword_code(BitRange bits) { return u64{std::min(bits.high, 255U)} << 8 | std::min(bits.low, 255U); }
u64 keyword_code(const std::vector<bool>& flags) {
  if (flags.empty()) return 0;
  Hasher hasher;
  for (const bool flag : flags) hasher.add(flag);
  return hasher.finish().low | 1;
}
template <class T>
u64 keyword_code(std::optional<T> value) {
  return value ? keyword_code(*value) + 1 : 0;
}

}  // namespace

u32 table_number(const Node& table) {
  if (tables_in_use == nullptr || !Trace::current().is_of_lambda()) {
    throw Error(ErrorKind::kernel, "a table of an Array was used outside the lambda of an operation",
                "in a kernel of your own, load from a Buffer.");
  }
  const auto found = std::ranges::find(*tables_in_use, &*table, [](const Node& each) { return &*each; });
  const auto number = static_cast<u32>(found - tables_in_use->begin());
  if (number == tables_in_use->size()) tables_in_use->push_back(table);
  return number;
}

Keywords compiled_keywords(const Keywords& keywords) {
  Keywords kept;
  for_each_keyword([&](const char* /*name*/, auto member, auto is_compiled_in) {
    if (is_compiled_in) kept.*member = keywords.*member;
  });
  return kept;
}

std::optional<Type> stored_type(const Node& output) {
  if (output->kind == Kind::zip || output->kind == Kind::strided) return stored_type(output->children.back());
  return output->kind == Kind::array ? std::optional(output->types().back()) : std::nullopt;
}

BorrowedGraph::BorrowedGraph(const Call& call, const Inference& inference)
    : graph_(!thread_is_ending && spare.graph ? spare.graph.release() : new CallGraph, give_back) {
  graph_->fill(call, inference);
}

void CallGraph::clear() {
  for (; traced_count_ > 0; --traced_count_) traced_[traced_count_ - 1].tables.clear();
  if (!shared_.empty()) shared_.clear();
  const auto clear_all = [](auto&... lists) { (lists.clear(), ...); };
  clear_all(vertices, slots, regions, parameters, values, outputs, deferred, edges_, inferred_, structure_, code_);
  checked_outputs = 0;
  instructions_ = 0;
  origins_ = 0;
}

void CallGraph::fill(const Call& call, const Inference& inference) {
  top = {&call, &inference};
  reverses_ =
      call.keywords.reverse || std::ranges::any_of(call.operands, [](const Node& x) { return x && x->reverses; });
  const auto row = std::ranges::find(inference.dimensions, Dimension::row, &Inference::Passed::name);
  width_ = row != inference.dimensions.end() && call[Role::offsets] ? row->value : 0;
  add_operands(top);
  for (const Result& result : inference.results) {
    const Node& output = call.outputs[outputs.size()];
    const std::optional<Type> type = result.most > 0 ? stored_type(output) : std::nullopt;
    if (type && result.most > largest_whole_number(*type)) checked_outputs |= 1U << outputs.size();
    const u32 vertex = outputs.emplace_back(add(*output, call.spec->updates() ? Use::update : Use::write));
    structure_.add(~(u64{checked_outputs} << 40 | u64{vertex} << 8 | role_count));
  }
  const auto fits = [room = std::max(tuning::table::least_room,
                                     outputs.empty() ? 0 : element_count(inference.results[0].shape))](const Node& x) {
    return !x || x->size <= room;
  };
  has_room = !code_.empty() && std::ranges::all_of(call.operands, fits);
  if (has_room) structure_.add(has_room);
  add_dimensions(top);
  width_parameter = top.first_dimension + static_cast<u32>(row - inference.dimensions.begin());
  const bool walks_lines = call.keywords.axis && (call.spec == &scan_spec || call.spec->reduces);
  if (!deferred.empty() || walks_lines) compare_lines();
}

void CallGraph::add_operands(Operation& operation) {
  const Call& call = *operation.call;
  structure_.add(reinterpret_cast<std::uintptr_t>(call.spec), call.strategy);
  u64 position = 0;
  for_each_keyword([&](const char* /*name*/, auto member, auto is_compiled_in) {
    ++position;
    if constexpr (is_compiled_in) {
      if (const u64 code = keyword_code(call.keywords.*member)) structure_.add(position, code);
    }
  });
  structure_.add(0);
  for (const Role role : all_roles) {
    if (!call[role]) continue;
    const u32 vertex = operation.operands[role].emplace(add(*call[role], Use::read));
    structure_.add(~(u64{vertex} << 8 | static_cast<u64>(role)));
  }
}

void CallGraph::add_dimensions(Operation& operation) {
  operation.first_dimension = static_cast<u32>(parameters.size());
  for (const auto& [name, value, facts] : operation.inference->dimensions) {
    structure_.add(name, facts.most, facts.multiple_of);
    pass("size", value, facts);
  }
}

u32 CallGraph::add_result(const Node::Data& node) {
  auto& [call, inference] = inferred_.emplace_front(Inferred{*node.call});
  call.device = top.call->device;
  inference = infer(call);
  Operation operation{&call, &inference};
  add_operands(operation);
  PooledVector<Edge> edges;
  for (const Role role : all_roles) {
    if (const std::optional<u32>& operand = operation.operands[role])
      edges.push_back({*operand, edges.empty() && !call.spec->ends_at_count()});
  }
  const u32 vertex = add_vertex(node, edges);
  vertices[vertex].operation = static_cast<u32>(deferred.size());
  note(*node.layout);
  structure_.add(inference.is_empty);
  add_dimensions(deferred.emplace_back(operation));
  return vertex;
}

void CallGraph::compare_lines() {
  // Without an axis, the length is 0.
  const auto lines_of = [](const Operation& operation) {
    return std::pair(operation.inference->value_of(Dimension::length).value_or(0),
                     operation.inference->value_of(Dimension::row).value_or(1));
  };
  const auto size_of = [](const Operation& operation) { return (*operation.call)[Role::x]->size; };
  for (Operation& each : deferred) {
    const auto is_cut_alike = [&](const Operation& other) {
      return lines_of(other) == lines_of(each) && other.operands[Role::offsets] == each.operands[Role::offsets] &&
             size_of(other) == size_of(each);
    };
    each.cut = static_cast<u32>(std::ranges::find_if(deferred, is_cut_alike) - deferred.begin());
    const auto [length, row] = lines_of(each);
    const auto [reduced, inner] = lines_of(top);
    if (length * row > 0 && reduced * inner > 0) {
      using enum Operation::Crossed;
      each.crossed = row % (reduced * inner) == 0 ? after : inner % (length * row) == 0 ? before : no;
    }
    structure_.add(each.cut, each.crossed);
  }
  for (Vertex& vertex : vertices) {
    if (vertex.node->kind != Kind::strided) continue;
    const auto spacing_in = [&](const Operation& operation) {
      const auto [length, row] = lines_of(operation);
      const bool is_walked = &operation.spec() == &scan_spec || operation.spec().reduces;
      // An operation that walks no lines takes nothing from the least of these.
      return is_walked ? spacing_along(*vertex.node, length, row) : Spacing::zero;
    };
    vertex.spacing = spacing_in(top);
    for (const Operation& each : deferred) vertex.spacing = std::min(vertex.spacing, spacing_in(each));
    structure_.add(vertex.spacing);
  }
}

u32 CallGraph::add(const Node::Data& node, Use use) {
  if (node.kind == Kind::array) return add_array(node, use);
  if (node.kind == Kind::function) return add_function(node);
  if (node.kind == Kind::zip && node.children.size() == 1 && is_in_step(node, 0)) return add(*node.children[0], use);
  const bool may_recur =
      use == Use::read && !node.children.empty() && node.references.load(std::memory_order_relaxed) > 1;
  if (const auto found = may_recur ? shared_.find(&node) : shared_.end(); found != shared_.end()) return found->second;
  if (node.kind == Kind::result) return shared_.emplace(&node, add_result(node)).first->second;

  PooledVector<Edge> edges;
  edges.reserve(node.children.size());
  for (const Node& child : node.children) edges.push_back({add(*child, use), is_in_step(node, edges.size())});
  const u32 vertex = add_vertex(node, edges);
  if (may_recur) shared_.emplace(&node, vertex);

  const bool is_compiled_in = node.kind == Kind::built_in || node.kind == Kind::monoid;
  if (is_compiled_in || node.kind == Kind::constant || node.kind == Kind::discard) note(*node.layout);
  Hasher& fixed = node.kind == Kind::monoid ? code_ : structure_;
  const bool gathers_rows = node.kind == Kind::gather && !node.numbers.empty();
  if (node.kind == Kind::built_in || node.kind == Kind::strided) structure_.add(node.numbers.size());
  for (const u64 number : node.numbers) is_compiled_in ? fixed.add(number) : pass("scalar", number);
  if (gathers_rows) {
    const SizeFacts facts = parameters.back().facts =
        SizeFacts{.multiple_of = tuning::line_run(node.numbers[0], node.layout->size)};
    structure_.add(facts.multiple_of);
  }
  if (node.kind == Kind::strided) {
    const auto [last, run, nearest] = stride_class(node, top.call->device->target());
    structure_.add(last, run, nearest.value_or(~0U), repeats(node), is_worth_packing(node, top.call->device->target()));
  }
  if (gathers_rows || node.kind == Kind::strided) {
    const u64 line = node.numbers[gathers_rows ? 0 : node.numbers.size() - 2];
    structure_.add(vertices[vertex].has_width_of_call = line == width_ && line > 0);
  }
  const bool has_own_length = node.kind == Kind::positions || node.kind == Kind::strided || gathers_rows ||
                              ((node.kind == Kind::zip || node.kind == Kind::map) && use == Use::read &&
                               std::ranges::none_of(edges, &Edge::is_in_step));
  if (has_own_length) pass_length(node.size);
  return vertex;
}

u32 CallGraph::add_vertex(const Node::Data& node, std::span<const Edge> edges) {
  if (++instructions_ > ir::most_function_size) {
    refuse(fmt::format("the views and lambdas of one call have over {} instructions", ir::most_function_size),
           "evaluate some of the views with copy().");
  }
  vertices.push_back(
      {&node, static_cast<u32>(edges_.size()), static_cast<u32>(edges.size()), static_cast<u32>(parameters.size())});
  structure_.add(edges.size() << 8 | static_cast<u64>(node.kind));
  for (const Edge& edge : edges) {
    edges_.push_back(edge);
    structure_.add(u64{edge.vertex} << 32 | edge.rank << 2 | (edge.is_empty ? 2 : 0) | (edge.is_in_step ? 1 : 0));
  }
  return static_cast<u32>(vertices.size() - 1);
}

u32 CallGraph::add_array(const Node::Data& node, Use use) {
  const Memory& memory = node.memory.value();
  use_on(memory, *top.call->device);
  u32 slot = 0;
  while (slot < slots.size() && (regions[slot].address != memory.address || regions[slot].count != memory.size ||
                                 slots[slot].layout != memory.layout)) {
    ++slot;
  }
  if (slot == slots.size()) {
    slots.push_back({memory.layout, add_vertex(node, {})});
    vertices.back().slot = slot;
    regions.push_back(region_of(memory));
    note(*memory.layout);
    structure_.add(is_aligned(regions[slot], ir::vector_bytes));
    pass_length(memory.size, use);
  }
  ++(use == Use::read ? slots[slot].reads : slots[slot].writes);
  return slots[slot].vertex;
}

const CallGraph::Traced& CallGraph::trace(const Lambda& lambda) {
  if (traced_count_ == traced_.size()) traced_.emplace_back();
  Traced& traced = traced_[traced_count_++];
  const auto restore = [outer = std::exchange(tables_in_use, &traced.tables)](void*) { tables_in_use = outer; };
  const std::unique_ptr<void, decltype(restore)> scope(this, restore);
  traced.function.parameters = lambda.operands->types;
  tracer_.trace(traced.function, [&](std::vector<Value>& results) {
    PooledVector<Value> fields;
    fields.reserve(lambda.operands->types.size());
    for (const Type type : lambda.operands->types) fields.push_back(parameter(fields.size(), type));
    results.resize(lambda.result != nullptr ? lambda.result->types.size() : 0);
    lambda.call(lambda.function, fields, results);
    for (std::size_t i = 0; i < results.size(); ++i) results[i] = results[i].as(lambda.result->types[i]);
  });
  return traced;
}

u32 CallGraph::add_function(const Node::Data& node) {
  const Traced* traced = node.function ? nullptr : &trace(node.lambda);
  const ir::Function& function = traced != nullptr ? traced->function : *node.function;
  const std::span<const Node> all = traced != nullptr ? std::span<const Node>(traced->tables) : node.children;
  const std::span tables = all.first(function.tables.size());
  PooledVector<Edge> edges;
  for (const Node& table : tables) {
    const bool is_written = function.tables[edges.size()].is_written();
    if (is_written && node.layout != nullptr)
      refuse("the lambda of a view, a predicate or a monoid stores to a table", "store from the lambda of for_each.");
    edges.push_back({add(*table, is_written ? Use::write : Use::read), false, static_cast<u32>(table->shape.size()),
                     table->size == 0});
  }
  instructions_ += function.body.instructions.size();
  const u32 vertex = add_vertex(node, edges);
  vertices[vertex].function = &function;
  code_.add(function.hash);
  origins_ = origins_ * 31 + (traced != nullptr ? reinterpret_cast<std::uintptr_t>(node.lambda.call) : node.numbers[0]);
  for (const Node& table : tables) {
    if (table->shape.size() < 2) continue;
    for (const std::size_t extent : table->shape) pass("extent", extent);
  }
  return vertex;
}

void CallGraph::note(const Layout& layout) {
  if (layout.size == size_of(layout.types[0])) return structure_.add(layout.types[0]);
  structure_.add(u64{layout.size} << 32 | layout.types.size(), layout.real_parts);
  for (std::size_t i = 0; i < layout.types.size(); ++i)
    structure_.add(u64{layout.offsets[i]} << 8 | static_cast<u64>(layout.types[i]));
}

void CallGraph::pass(const char* role, u64 value, SizeFacts facts) {
  parameters.push_back({role, facts});
  values.push_back(value);
}

void CallGraph::pass_length(u64 length, Use use) {
  // Only a reversal gains from knowing that runs end where the input does.
  const SizeFacts facts{
      .most = (use == Use::update ? tuning::bins_class : tuning::length_class)(top.call->device->target(), length),
      .multiple_of = reverses_ && length % ir::vector_bytes == 0 ? ir::vector_bytes : 1};
  structure_.add(facts.most, facts.multiple_of);
  pass("n", length, facts);
}

std::vector<bool> CallGraph::read_in_order() const {
  std::vector<bool> is_read(vertices.size());
  const auto mark = [&](const Operation& operation) {
    for (const Role role : {Role::x, Role::keep, Role::indices, Role::keys, Role::weights, Role::values, Role::queries,
                            Role::counts, Role::other, Role::other_values}) {
      const std::optional<u32>& operand = operation.operands[role];
      if (operand && (role != Role::x || !operation.spec().fuses_any_input)) is_read[*operand] = true;
    }
  };
  mark(top);
  std::ranges::for_each(deferred, mark);
  for (auto vertex = static_cast<u32>(vertices.size()); vertex-- > 0;) {
    for (const Edge& edge : edges_of(vertex))
      is_read[edge.vertex] = is_read[edge.vertex] || (is_read[vertex] && edge.is_in_step);
  }
  return is_read;
}

bool CallGraph::is_read_out_of_order(u32 array) const {
  constexpr u8 in_step = 1, anywhere = 2;
  PooledVector<u8> readings(vertices.size());
  const ByRole<u32>& operands = top.operands;
  for (const Role name : all_roles) {
    const bool may_be_output = name == Role::x || (name == Role::values && operands[name] &&
                                                   (*top.call)[name]->size == (*top.call)[Role::x]->size);
    if (operands[name]) readings[*operands[name]] |= may_be_output ? in_step : anywhere;
  }
  for (const u32 output : outputs) readings[output] |= in_step;
  for (auto vertex = static_cast<u32>(vertices.size()); vertex-- > 0;) {
    // A result that is read out of order is never fused, so it has read its input before anything is written.
    const bool is_evaluated = vertices[vertex].node->kind == Kind::result && readings[vertex] >= anywhere;
    for (const Edge& edge : edges_of(vertex).subspan(is_evaluated ? 1 : 0)) {
      const bool is_table = vertices[vertex].function != nullptr;
      readings[edge.vertex] |= is_table || (readings[vertex] != 0 && !edge.is_in_step) ? anywhere : readings[vertex];
    }
  }
  return readings[array] >= anywhere;
}

void CallGraph::require_no_overlap() const {
  const OpSpec& spec = top.spec();
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Slot& slot = slots[i];
    if (slot.writes == 0 || regions[i].count == 0) continue;
    bool clash =
        spec.writes != Writes::tables &&
        (slot.writes > 1 || (slot.reads > 0 && (spec.writes != Writes::in_place || is_read_out_of_order(slot.vertex))));
    for (std::size_t j = 0; j < slots.size(); ++j)
      clash |= j != i && overlap(regions[i], *slot.layout, regions[j], *slots[j].layout);
    if (!clash) continue;
    refuse(fmt::format("an output of {} overlaps another of its arrays", spec.name),
           spec.writes == Writes::in_place ? "write to a separate array, or to exactly the array that is read in order."
                                           : "write to a separate array.");
  }
}

Hash CallGraph::key() const {
  const Hash structure = structure_.finish(), code = code_.empty() ? Hash{} : code_.finish();
  return {.low = structure.low ^ code.low, .high = structure.high + code.high};
}

}  // namespace upsweep::detail

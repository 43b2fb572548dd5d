#include "array/fusion.hpp"

#include <set>

#include "ops/tuning/table.hpp"

namespace upsweep::detail {

using tuning::table::read_size;

Fusion::Fusion(const CallGraph& graph)
    : graph_(graph), is_evaluated_(graph.vertices.size()), inlined_sizes_(graph.vertices.size()) {
  // Only a view that is read from outside its region is inlined once more for that.
  std::set<u32> read_apart;
  for (u32 vertex = 0; vertex < graph.vertices.size(); ++vertex) {
    for (const CallGraph::Edge& edge : graph.edges_of(vertex)) {
      const bool is_function = graph.vertices[edge.vertex].function != nullptr;
      if (!is_function && !(is_map_or_zip(vertex) && edge.is_in_step)) read_apart.insert(edge.vertex);
    }
  }
  std::vector<u32> nestings(graph.vertices.size());
  for (u32 vertex = 0; vertex < graph.vertices.size(); ++vertex) {
    for (const CallGraph::Edge& edge : graph.edges_of(vertex))
      nestings[vertex] = std::max(nestings[vertex], is_in_memory(edge.vertex) ? 0 : nestings[edge.vertex]);
    if (!read_apart.contains(vertex) || is_in_memory(vertex)) continue;
    const u64 inlined = inlined_size(vertex);
    using tuning::table::growth_slack, tuning::table::most_growth, tuning::table::most_nesting;
    is_evaluated_[vertex] = ++nestings[vertex] > most_nesting ||
                            (inlined > growth_slack && inlined > most_growth * written_size(vertex) + growth_slack);
  }
}

bool Fusion::is_map_or_zip(u32 vertex) const {
  const Kind kind = graph_.vertices[vertex].node->kind;
  return kind == Kind::map || kind == Kind::zip;
}

bool Fusion::is_in_memory(u32 vertex) const {
  return is_evaluated_[vertex] || graph_.vertices[vertex].node->kind == Kind::result;
}

Fusion::Region Fusion::region(u32 root) const {
  std::set<u32> members{root}, inputs, scalars, functions;
  // Children come before their parents, so going down the set meets each member after all that lead to it.
  for (auto member = members.end(); member != members.begin();) {
    for (const CallGraph::Edge& edge : graph_.edges_of(*--member)) {
      const u32 child = edge.vertex;
      std::set<u32>& kind = graph_.vertices[child].function != nullptr ? functions
                            : !edge.is_in_step                         ? scalars
                            : is_member(child)                         ? members
                                                                       : inputs;
      kind.insert(child);
    }
  }
  const auto listed = [](const std::set<u32>& vertices) { return std::vector(vertices.begin(), vertices.end()); };
  return {listed(members), listed(inputs), listed(scalars), listed(functions)};
}

bool Fusion::is_long(u32 vertex) { return inlined_size(vertex) > tuning::table::most_unrolled_size; }

u64 Fusion::own_size(u32 vertex) const {
  const ir::Function* function = graph_.vertices[vertex].function;
  return function != nullptr ? function->body.instructions.size() : is_map_or_zip(vertex) ? 1 : read_size;
}

u64 Fusion::inlined_size(u32 vertex) {
  if (is_in_memory(vertex)) return read_size;
  if (inlined_sizes_[vertex] != 0) return inlined_sizes_[vertex];
  u64 size = own_size(vertex);
  if (is_map_or_zip(vertex)) {
    const Region fused = region(vertex);
    for (const std::vector<u32>& parts : {fused.inputs, fused.scalars, fused.functions}) {
      for (const u32 part : parts) size += inlined_size(part);
    }
  } else {
    const ir::Function* function = graph_.vertices[vertex].function;
    const std::span edges = graph_.edges_of(vertex);
    for (std::size_t i = 0; i < edges.size(); ++i)
      size += (function != nullptr ? function->tables[i].reads : 1) * inlined_size(edges[i].vertex);
  }
  return inlined_sizes_[vertex] = size;
}

u64 Fusion::written_size(u32 vertex) const {
  u64 size = 0;
  for (std::set<u32> pending{vertex}; !pending.empty();) {
    const u32 last = pending.extract(std::prev(pending.end())).value();
    size += is_in_memory(last) ? read_size : own_size(last);
    if (is_in_memory(last)) continue;
    for (const CallGraph::Edge& edge : graph_.edges_of(last)) pending.insert(edge.vertex);
  }
  return size;
}

}  // namespace upsweep::detail

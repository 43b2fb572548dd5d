// Each operation's builder gets the sources of its operands. A result among those is handed over as it is made, where
// patterns.hpp finds a pattern, and otherwise its own builder writes it to scratch first. So does a long operand, where
// there is room.
#include "array/lowering.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <map>
#include <mutex>
#include <set>

#include "array/patterns.hpp"
#include "array/specs/rules.hpp"
#include "array/view_lowering.hpp"
#include "collective/records.hpp"
#include "ops/tuning.hpp"
#include "runtime/plan_cache.hpp"
#include "upsweep/array/copy.hpp"
#include "upsweep/array/results.hpp"

namespace upsweep::detail {
namespace {

/// Gives a sink that traps on a position or count that its type cannot hold.
Sink checking_width(const Sink& sink, std::string_view operation) {
  const Type type = sink.stored_types().back();
  const std::string message =
      fmt::format("{} gave {{}}, which its output of {} cannot hold\nFix: give the output a wider type of integers.",
                  operation, name_of(type));
  return sink.after(1, [type, message](const Record& number) {
    // The position -1 stands for none, and converts as it always does.
    trap_if(cast<i64>(number[0]) > static_cast<i64>(largest_whole_number(type)), message, number[0]);
    return number;
  });
}

class Lowering {
 public:
  explicit Lowering(const CallGraph& graph)
      : graph_(graph),
        target_(graph.top.call->device->target()),
        fusion_(graph),
        views_(graph, fusion_, lowered_, [this](u32 result) { return evaluate(result); }) {}

  LoweredProgram lower() && {
    views_.evaluate_repeated();
    const Call& call = *graph_.top.call;
    Lowered lowered = with_operands(graph_.top);
    std::vector<Program> transpositions;
    const bool writes_all = !call.spec->ends_at_count() && !has_count(call);
    for (const u32 vertex : graph_.outputs) {
      const bool is_checked = (graph_.checked_outputs >> lowered.sinks.size() & 1) != 0;
      Sink sink = views_.sink(vertex);
      if (node(vertex).kind == Kind::strided && sink.geometry().transposition && writes_all &&
          tuning::is_transposed_ahead(target_, sink.capacity()) &&
          (call.spec != &copy_spec || lowered.scan || lowered.totals)) {
        const Buffer dense = Buffer::scratch("transposed", Layout::of(sink.stored_types()), sink.capacity());
        transpositions.push_back(copy_program(target_, dense, std::exchange(sink, dense)));
      }
      lowered.sinks.push_back(is_checked ? checking_width(sink, call.spec->name) : sink);
    }
    if (call.spec->updates()) lowered.updated = views_.buffer(graph_.outputs[0]);
    add(call.spec->build(lowered));
    add(fuse(transpositions));
    return std::move(lowered_);
  }

 private:
  using Operation = CallGraph::Operation;

  const Node::Data& node(u32 vertex) const { return *graph_.vertices[vertex].node; }
  void add(const Program& program) { lowered_.program = fuse({lowered_.program, program}); }
  void note(u32 result, std::string_view what) {
    const std::string_view name = node(result).is_result_of(scan_spec)     ? "scanned"
                                  : node(result).is_result_of(select_spec) ? "selected"
                                                                           : "reduced";
    lowered_.notes.push_back(fmt::format("{} {}", name, what));
  }

  /// Gives all that the operation's builder sees, but for its outputs. One that is fused itself fuses no more.
  Lowered with_operands(const Operation& operation, bool is_fused = false) {
    Lowered call{target_, compiled_keywords(operation.call->keywords), operation.call->strategy};
    const auto& dimensions = operation.inference->dimensions;
    for (std::size_t i = 0; i < dimensions.size(); ++i)
      call.sizes[dimensions[i].name] = lowered_.parameters[operation.first_dimension + i];
    const Pattern pattern = is_fused ? Pattern() : find_pattern(graph_, fusion_, operation);
    for (const auto& [result, obstacle] : pattern.obstacles) obstacles_[result] = obstacle;
    const auto add_operands = [&] {
      for (const u32 result : pattern.fused) hand_over(call, result);
      for (const Role role : all_roles) {
        // The input of fused totals may read earlier ones, which exist only in their kernel.
        const bool is_read_in_kernel = is_fused ? &operation.spec() == &reduced_spec : operation.spec().fuses_any_input;
        const bool stays_fused = !pattern.fused.empty() || (role == Role::x && is_read_in_kernel);
        if (operation.operands[role]) add_operand(call, role, *operation.operands[role], stays_fused);
      }
    };
    pattern.fused.empty() ? add_operands() : views_.with_substitutes(add_operands);
    return call;
  }

  void add_operand(Lowered& call, Role role, u32 vertex, bool stays_fused) {
    const bool is_long = fusion_.is_long(vertex), is_evaluated = is_long && graph_.has_room && !stays_fused;
    constexpr std::string_view reason = "its lambdas are too long to unroll";
    if (role == Role::op) {
      call.op = views_.monoid(vertex);
    } else if (role == Role::less) {
      call.less = [less = views_.function(vertex)](const Record& a, const Record& b) { return less(joined(a, b))[0]; };
    } else if (graph_.vertices[vertex].function != nullptr) {
      if (is_evaluated) call.sources[role] = views_.evaluated(call[Role::x].map(views_.function(vertex)), reason);
      if (!is_evaluated) call.predicate = views_.function(vertex);
    } else if (const std::optional<Source> fields = stays_fused ? std::nullopt : fields_of_scan(vertex)) {
      call.sources[role] = fields;
    } else {
      call.sources[role] = is_evaluated ? views_.evaluated(views_.source(vertex), reason) : views_.source(vertex);
      call.has_long_input |= is_long && !is_evaluated;
    }
  }

  /// Evaluates a map of a scan in place of the scan, if that is narrower and no other operand needs the scan.
  std::optional<Source> fields_of_scan(u32 vertex) {
    if (!fusion_.is_member(vertex) || !node(vertex).has_results) return {};
    if (const auto found = narrowed_.find(vertex); found != narrowed_.end()) return found->second;
    const Call call(copy_spec);
    const Inference inference;
    Operation copy{&call, &inference};
    copy.operands[Role::x] = vertex;
    const std::vector<u32> fused = find_pattern(graph_, fusion_, copy).fused;
    if (fused.empty() || !node(fused[0]).is_result_of(scan_spec) ||
        node(vertex).layout->size >= node(fused[0]).layout->size || !is_read_only_through(fused[0], vertex))
      return {};
    const std::string obstacle = obstacles_[fused[0]];
    Lowered lowered = with_operands(copy);
    note(fused[0], fmt::format("has its map go to scratch: {}", obstacle));
    return narrowed_.emplace(vertex, written_to_scratch(copy_spec, lowered, node(vertex).types())).first->second;
  }

  bool is_read_only_through(u32 result, u32 map) const {
    std::vector<bool> is_read(graph_.vertices.size());
    for (const Role role : all_roles) {
      if (const std::optional<u32>& operand = graph_.top.operands[role]) is_read[*operand] = true;
    }
    for (auto vertex = static_cast<u32>(is_read.size()); vertex-- > result;) {
      if (!is_read[vertex] || vertex == map) continue;
      for (const CallGraph::Edge& edge : graph_.edges_of(vertex)) is_read[edge.vertex] = true;
    }
    return !is_read[result];
  }

  /// Lets the operands of `call` read a result that its builder will supply.
  void hand_over(Lowered& call, u32 result) {
    const Operation& operation = graph_.operation_of(result);
    const Lowered own = with_operands(operation, true);
    const Source& x = own[Role::x];
    if (node(result).is_result_of(select_spec)) {
      call.mask = flags_of(x, keep_of(own));
      views_.substitute(result, x);
      return note(result, "is fused, as a mask");
    }
    const Handover handover(x, node(result).types());
    views_.substitute(result, handover.source());
    if (node(result).is_result_of(reduced_spec)) {
      if (!call.totals) call.totals = {segments_of(own), {}};
      call.totals->totals.push_back({x, own.op.value(), handover});
      const bool has_offsets = own.sources[Role::offsets].has_value();
      return note(result, has_offsets ? "is fused: segments stay on chip, but long ones are read again"
                                      : "is fused: each line stays on chip");
    }
    call.scan = {x, own.op.value(), scan_options(own), handover};
    if (call.sizes[Dimension::length]) {
      const Size states = *call.sizes[Dimension::length], row = own.sizes[Dimension::row].value_or(1);
      call.crossing = {states, call.sizes[Dimension::row],
                       operation.crossed == Operation::Crossed::after ? row / states : row};
    }
    note(result, call.crossing ? "is fused: its lines are reduced as they are walked" : "is fused into its sink");
  }

  Source written_to_scratch(const OpSpec& spec, Lowered& call, const Types& types) {
    const Source& x = call[Role::x];
    const Buffer items = Buffer::scratch(std::string(spec.name), Layout::of(types), x.capacity());
    const Buffer count = Buffer::scratch("count", layout_of<i64>(), 1);
    call.sinks = {items, count};
    add(spec.build(call));
    return spec.ends_at_count() ? Source(items).take(count) : Source(items).limited_to(x);
  }

  Source evaluate(u32 result) {
    const Operation& operation = graph_.operation_of(result);
    const Types& types = node(result).types();
    const std::string obstacle =
        obstacles_.contains(result) ? obstacles_[result] : "a view that is read in many places reads it";
    Lowered call = with_operands(operation);
    const Source& x = call[Role::x];
    if (operation.inference->is_empty) return Handover(x, types).source();
    if (!node(result).is_result_of(reduced_spec)) {
      note(result, fmt::format("goes to scratch: {}", obstacle));
      return written_to_scratch(operation.spec(), call, types);
    }
    note(result, fmt::format("has its totals go to scratch: {}", obstacle));
    const SpreadTotals spread = spread_totals(target_, x, call.op.value(), segments_of(call));
    add(spread.program);
    return spread.totals.as(types);
  }

  const CallGraph& graph_;
  const Target& target_;
  LoweredProgram lowered_;
  Fusion fusion_;
  ViewLowering views_;
  std::map<u32, std::string> obstacles_;
  std::map<u32, Source> narrowed_;
};

}  // namespace

Supplier Lowered::supplier(Role role) const { return sources[role] ? only_element(*sources[role]) : Supplier(); }

LoweredProgram lower(const CallGraph& graph) { return Lowering(graph).lower(); }

void warn_if_site_keeps_compiling(const CallGraph& graph) {
  constexpr std::size_t too_many = 8;
  static std::mutex mutex;
  static auto& keys_of_site = *new std::map<Hash, std::set<Hash>>;
  const std::scoped_lock lock(mutex);
  if (keys_of_site.size() > PlanCache::most_plans) keys_of_site.clear();
  std::set<Hash>& keys = keys_of_site[graph.site()];
  if (keys.size() == too_many || !keys.insert(graph.key()).second || keys.size() < too_many) return;
  std::fputs(
      "upsweep: one call keeps compiling, because a value that its lambda captures keeps changing.\n"
      "Fix: pass the value as an argument of map, and give the lambda a parameter for it.\n",
      stderr);
}

}  // namespace upsweep::detail

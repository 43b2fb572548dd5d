// A call as a flat graph. One walk fills it, and meets a shared view once. Its hash is the key of the call's program,
// and its lists are that program's arguments. It allocates nothing once its vectors have grown.
#pragma once

#include <deque>
#include <forward_list>
#include <unordered_map>

#include "array/memory.hpp"
#include "array/op_spec.hpp"
#include "dsl/function.hpp"
#include "upsweep/collective/strides.hpp"

namespace upsweep::detail {

class CallGraph {
 public:
  struct Edge {
    u32 vertex;
    bool is_in_step;  ///< Whether the parent's element i reads just element i of this child.
    u32 rank = 0;     ///< A table has so many axes. If there are several, their lengths are the function's parameters.
    bool is_empty = false;
  };

  /// A vertex comes after its children, which are those of its node. Those of a function are its tables.
  struct Vertex {
    const Node::Data* node;
    u32 first_edge;
    u32 edge_count;
    u32 first_parameter;
    u32 slot = 0;
    const ir::Function* function = nullptr;
    bool has_width_of_call = false;  ///< Whether its lines are as long as the rows that the call walks down.
    /// This holds for its places along the lines of each of the call's scans and reductions.
    Spacing spacing = Spacing::uneven;
    u32 operation = 0;  ///< A result has a position among `deferred`.
  };

  /// The call, or one whose result it reads.
  struct Operation {
    /// Where the axis that the call reduces lies, beside that of a scan.
    enum class Crossed : u8 { no, before, after };

    const OpSpec& spec() const { return *call->spec; }

    const Call* call = nullptr;
    const Inference* inference = nullptr;
    ByRole<u32> operands{};
    u32 first_dimension = 0;  ///< The dimensions of the inference are the parameters from this one on.
    u32 cut = 0;              ///< Those of `deferred` that have the same segments have the same number here.
    Crossed crossed = Crossed::no;
  };

  /// An array that the call uses, however many times.
  struct Slot {
    const Layout* layout;
    u32 vertex;
    u32 reads = 0;
    u32 writes = 0;
  };

  struct Parameter {
    const char* role;
    SizeFacts facts;
  };

  /// The graph refers to the call until clear().
  void fill(const Call& call, const Inference& inference);
  void clear();

  /// Throws if an output overlaps another array in a way that the operation does not allow.
  void require_no_overlap() const;

  /// Tells for each vertex whether an operation reads all of it from end to end.
  std::vector<bool> read_in_order() const;

  /// Equal keys mean equal programs.
  Hash key() const;
  /// This is equal for calls that differ only in what their lambdas captured.
  Hash site() const { return {.low = structure_.finish().low, .high = origins_}; }
  /// This depends on what the lambdas compute, and on nothing else.
  Hash code() const { return code_.finish(); }

  std::span<const Edge> edges_of(u32 vertex) const {
    return std::span(edges_).subspan(vertices[vertex].first_edge, vertices[vertex].edge_count);
  }
  const Operation& operation_of(u32 result) const { return deferred[vertices[result].operation]; }

  std::vector<Vertex> vertices;
  std::vector<Slot> slots;
  std::vector<Region> regions;  ///< There is one for each slot.
  std::vector<Parameter> parameters;
  std::vector<u64> values;  ///< There is one for each parameter.

  Operation top;
  std::vector<Operation> deferred;
  std::vector<u32> outputs;
  u32 checked_outputs = 0;  ///< This has a bit for each output whose type may be too narrow for its numbers.
  bool has_room = false;    ///< Whether the operands are short enough to be evaluated into scratch.
  u32 width_parameter = 0;  ///< This one has the width of the rows that the call walks down.

 private:
  enum class Use : u8 { read, write, update };

  struct Traced {
    ir::Function function;
    std::vector<Node> tables;
  };

  struct Inferred {
    Call call;
    Inference inference{};
  };

  void add_operands(Operation& operation);
  void add_dimensions(Operation& operation);
  u32 add(const Node::Data& node, Use use);
  u32 add_result(const Node::Data& node);
  /// Notes how the lines of the scans, of the totals and of the views lie to each other.
  void compare_lines();
  u32 add_array(const Node::Data& node, Use use);
  u32 add_function(const Node::Data& node);
  u32 add_vertex(const Node::Data& node, std::span<const Edge> edges);
  const Traced& trace(const Lambda& lambda);
  bool is_read_out_of_order(u32 array) const;
  void note(const Layout& layout);
  void pass(const char* role, u64 value, SizeFacts facts = {});
  void pass_length(u64 length, Use use = Use::read);

  std::forward_list<Inferred, PoolAllocator<Inferred>> inferred_;
  bool reverses_ = false;
  u64 width_ = 0;
  std::size_t instructions_ = 0;
  std::vector<Edge> edges_;
  std::unordered_map<const Node::Data*, u32, std::hash<const Node::Data*>, std::equal_to<>,
                     PoolAllocator<std::pair<const Node::Data* const, u32>>>
      shared_;

  Hasher structure_;
  Hasher code_;
  u64 origins_ = 0;

  FunctionTracer tracer_;
  std::deque<Traced> traced_;
  std::size_t traced_count_ = 0;
};

/// Lends the thread's graph, or a new one to a call that is made during another.
class BorrowedGraph {
 public:
  BorrowedGraph(const Call& call, const Inference& inference);
  CallGraph* operator->() const { return graph_.get(); }
  CallGraph& operator*() const { return *graph_; }

 private:
  std::unique_ptr<CallGraph, void (*)(CallGraph*)> graph_;
};

/// Gives the keywords that are compiled in, and the defaults of the others.
Keywords compiled_keywords(const Keywords& keywords);
/// Gives the type in which an output stores its last field, unless a lambda converts it or nothing is stored.
std::optional<Type> stored_type(const Node& output);

}  // namespace upsweep::detail

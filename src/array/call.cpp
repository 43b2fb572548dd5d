// From a call to a launch.
#include <fmt/format.h>

#include <ranges>

#include "array/dry_run.hpp"
#include "array/explanation.hpp"
#include "array/lowering.hpp"
#include "base/refuse.hpp"
#include "runtime/cores.hpp"
#include "runtime/runtime.hpp"
#include "upsweep/array/copy.hpp"

namespace upsweep::detail {
namespace {

void give_rows(Call& call, std::size_t row) {
  const std::optional<Role> role = call.spec->rows;
  if (!role || !call[*role] || (call.spec->takes("offsets") && role == Role::x && !call[Role::offsets]))
    refuse(fmt::format("this call of {} has no use for `row`", call.spec->name),
           "leave it out, or pass the offsets or the values that it goes with.");
  call.with(*role, in_rows(call[*role], row, role == Role::x && !call[Role::indices] ? "the input" : "the values"));
  if (const Node& other = call[Role::other_values]) call.with(Role::other_values, in_rows(other, row, "the values"));
  if (call.spec->writes == Writes::slots) call.outputs[0] = in_rows(call.outputs[0], row, "the output");
  if (call.spec->needs == Role::keep || call.spec->needs == Role::counts) call.keywords.axis = 0;
}

void give_axis(Call& call, const Axis& axis) {
  const std::array shape{axis.outer(), axis.length(), axis.inner()};
  if (element_count(shape) != call[Role::x]->size) {
    refuse(fmt::format("the axis belongs to a shape of {} elements, but the input has {}", element_count(shape),
                       call[Role::x]->size),
           "give Axis the input's whole shape.");
  }
  if (!axis.shape().empty()) {
    call.of(call[Role::x].reshaped(axis.shape())).keywords.axes = axis.axes();
    return;
  }
  call.of(call[Role::x].reshaped(shape)).keywords.axis = 1;
  const Role matched = call[Role::indices] ? Role::indices : Role::queries;
  if (!call[matched] || (call.spec->takes("place") && call[matched]->size == 1)) return;  // One k serves for all.
  const std::size_t lines = axis.outer() * axis.inner(), size = call[matched]->size;
  if (lines == 0 ? size > 0 : size % lines != 0)
    refuse(fmt::format("{} indices or queries cannot be shared evenly among {} line(s)", size, lines),
           "pass as many for each line.");
  call.with(matched, call[matched].reshaped(std::array{axis.outer(), lines > 0 ? size / lines : 0, axis.inner()}));
}

void settle_device(Call& call, const std::optional<Device>& otherwise) {
  for (const std::span<const Node> nodes :
       {std::span<const Node>(call.operands), std::span<const Node>(call.outputs)}) {
    for (const Node& node : nodes) {
      if (call.device) return;
      if (node && node->device != nullptr) call.device = *node->device;
    }
  }
  if (!call.device) call.device = choose_device(otherwise);
}

/// A system that promises more memory than it has would only fail once the results are written.
void require_memory_for(const Call& call, std::span<const Result> results, u64 count) {
  u64 bytes = 0;
  for (const Result& result : results) bytes += element_count(std::span(result.shape).subspan(1)) * result.layout->size;
  if (!call.device->target().serial || saturating_product(bytes, count) <= available_memory()) return;
  throw Error(ErrorKind::memory,
              fmt::format("{} has {} results of {} bytes each, and the host has {} bytes of memory", call.spec->name,
                          count, bytes, available_memory()),
              "pass a capacity to keep just the first, or work on a part of the input.");
}

/// Runs the call to learn the length of its results, and waits for that.
void settle_count(Call call, Inference& inference) {
  const std::span results = std::span(inference.results).first(inference.results.size() - 1);
  const std::size_t room = DryRun::current() != nullptr ? 0 : inference.likely_count;
  std::vector<Memory> found;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Layout& layout = *results[i].layout;
    call.outputs[i] = room == 0 ? Node::discard(layout)
                                : Node::array(found.emplace_back(Memory::allocate(*call.device, layout, room)));
  }
  const Scalar<i64> counted(*call.device);
  call.outputs[results.size()] = node_of(counted);
  call.writes_given = false;
  execute(call, inference);
  const auto count = static_cast<std::size_t>(counted.get());
  require_memory_for(call, results, count);
  for (Result& result : results) result.shape[0] = count;
  if (room == 0 || count > room) return;
  for (const Memory& memory : found) inference.kept.push_back(memory.slice(0, count));
  inference.kept.push_back(memory_of(counted));
}

/// Gives false if the plan lacks a kernel that these sizes need.
bool start(Runtime& runtime, const Plan& plan, const CallGraph& graph) {
  // A bad index, or a number that does not fit its output, is an error of this call if the device can be waited for.
  const bool waits = graph.top.call->keywords.bounds == Bounds::raise
                         ? !runtime.defers()
                         : graph.checked_outputs != 0 && runtime.can_wait();
  if (!waits) return runtime.run(plan, graph.regions, graph.values);
  const auto turn = runtime.take_turn();
  if (!runtime.run(plan, graph.regions, graph.values)) return false;
  runtime.wait();
  return true;
}

void launch(const Call& call, const Inference& inference) {
  Runtime& runtime = runtime_of(*call.device);
  const BorrowedGraph graph(call, inference);
  graph->require_no_overlap();
  if (is_explaining()) {
    add_to_explanation(*graph);
    if (call.writes_given && !call.keywords.is_private) return;
  }
  const Hash key = graph->key();
  std::shared_ptr<const Plan> plan = runtime.plans().recall(key);
  while (!plan || !start(runtime, *plan, *graph)) {
    const LoweredProgram lowered = lower(*graph);
    warn_if_site_keeps_compiling(*graph);
    plan = runtime.plans().remember(key, runtime.compile(call.spec->name, lowered.program, lowered.buffers,
                                                         lowered.parameters, graph->values, plan.get()));
  }
}

}  // namespace

Call::Call(const OpSpec& operation, const std::optional<Device>& where) : spec(&operation), device(where) {}
Call::Call(const Call& other) = default;
Call::~Call() = default;

Call& Call::with(Role role, Node operand) {
  operands[static_cast<std::size_t>(role)] = std::move(operand);
  return *this;
}

Call& Call::with(Role role, const std::optional<AnyInput>& operand) {
  return operand ? with(role, operand->node()) : *this;
}

Call& Call::into(Node first, Node second, Node third, Node fourth) {
  outputs[0] = std::move(first);
  outputs[1] = std::move(second);
  outputs[2] = std::move(third);
  outputs[3] = std::move(fourth);
  return *this;
}

void Call::run() {
  writes_given = !outputs[0] || std::ranges::any_of(outputs, [](const Node& each) {
    return each && each->kind != Kind::discard && !each->is_fresh();
  });
  const Inference inference = infer(*this);
  fit_outputs(*this, inference);
  execute(*this, inference);
}

Memory elements_in(const Memory& count, std::size_t row) {
  if (row == 1) return count;
  const auto times = [](auto rows, auto width) { return rows * width; };
  return memory_of(copy(map(times, Array<i64>(count), static_cast<i64>(row))));
}

Device choose_device(const std::optional<Device>& asked) { return asked ? *asked : Device::best(); }

bool OpSpec::takes(std::string_view argument) const {
  const auto is_among = [&](std::string_view names) {
    return std::ranges::any_of(std::views::split(names, ' '),
                               [&](const auto& word) { return std::ranges::equal(word, argument); });
  };
  return is_among(operands) || is_among(keywords);
}

void give_shapes(Call& call) {
  if (call.flat_row != 1 && call.flat_axis) refuse("`row` does not go with an axis", "leave one of them out.");
  if (call.flat_row != 1) give_rows(call, std::exchange(call.flat_row, 1));
  if (call.flat_axis) give_axis(call, std::exchange(call.flat_axis, {}).value());
  if (call.keywords.axes && !call.spec->takes("axes"))
    refuse(fmt::format("{} works along a single axis", call.spec->name), "pass just one.");
}

Inference infer(Call& call, const std::optional<Device>& otherwise) {
  settle_device(call, otherwise);
  give_shapes(call);
  Inference inference;
  call.spec->infer(call, inference);
  if (call.spec->count != CountUse::none)
    inference.results.push_back(
        {.layout = &layout_of<i64>(), .shape = {}, .most = inference.most_count, .role = "count"});
  if (inference.needs_count && (!call.outputs[0] || call.outputs[0]->is_fresh())) settle_count(call, inference);
  return inference;
}

void fit_outputs(const Call& call, const Inference& inference) {
  for (std::size_t i = 0; i < inference.results.size(); ++i) {
    const Result& result = inference.results[i];
    const Node& output = call.outputs[i];
    const std::size_t size = element_count(result.shape);
    if (output->is_fresh()) output->memory = Memory::allocate(*call.device, *output->layout, size);
    if (output->size != size && output->size != any_size && result.fit != Result::Fit::any_length) {
      refuse(fmt::format("{} writes {} element(s) to its {}, which has {}", call.spec->name, size, result.role,
                         output->size),
             "pass an array of that length, or a slice() of a longer one.");
    }
    const std::optional<Type> type = result.is_sure_to_reach ? stored_type(output) : std::nullopt;
    if (type && result.most > largest_whole_number(*type)) {
      refuse(fmt::format("{} may give {}, which its output of {} cannot hold", call.spec->name, result.most,
                         name_of(*type)),
             "give the output a wider type of integers.");
    }
  }
}

void execute(Call& call, const Inference& inference) {
  if (inference.is_empty) return;
  if (DryRun* dry = DryRun::current()) return dry->add(call, inference);
  for (std::size_t i = 0; i < inference.kept.size(); ++i) {
    Call copying(copy_spec, call.device);
    copying.keywords.is_private = call.keywords.is_private || !call.writes_given;
    copying.of(Node::array(inference.kept[i])).into(call.outputs[i]).run();
  }
  if (!inference.kept.empty()) return;
  try {
    launch(call, inference);
  } catch (const Error& error) {
    // Scratch is found before anything is written, so an automatic choice can give way.
    if (error.kind() != ErrorKind::memory || !inference.fallback) throw;
    call.strategy = *inference.fallback;
    launch(call, inference);
  }
}

void check_arrays(const Call& call, const Inference& inference) {
  BorrowedGraph(call, inference)->require_no_overlap();
}

}  // namespace upsweep::detail

// upsweep._core. Types, roles and opcodes cross as integers.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "base/refuse.hpp"
#include "dynamic/results.hpp"
#include "gil.hpp"
#include "ir/opcode_table.hpp"
#include "nodes.hpp"
#include "runtime/interruption.hpp"
#include "runtime/runtime.hpp"
#include "session.hpp"
#include "upsweep/base/threads.hpp"

namespace upsweep::python {
namespace {

using dynamic::Keywords;
using dynamic::Shape;
using Codes = std::vector<u8>;

/// A call on so many elements is soon over, and would be slowed by handing its launches to another thread.
constexpr std::size_t longest_uninterrupted = std::size_t{1} << 22;

Types types_of(const Codes& codes) {
  Types types;
  for (const u8 code : codes) types.push_back(static_cast<Type>(code));
  return types;
}

dynamic::Number number_of(nb::handle number) {
  if (nb::isinstance<nb::float_>(number)) return dynamic::Number::of(nb::cast<double>(number));
  i64 whole = 0;
  return nb::try_cast(number, whole) ? dynamic::Number::of(whole) : dynamic::Number::of(nb::cast<u64>(number));
}

std::vector<dynamic::Number> numbers_of(nb::handle numbers) {
  std::vector<dynamic::Number> all;
  for (const nb::handle number : numbers) all.push_back(number_of(number));
  return all;
}

u64 bits_of(u8 type, nb::handle number) {
  const auto [from, bits] = number_of(number);
  return cast_bits(static_cast<Type>(type), from, bits);
}

void set_keyword(Keywords& keywords, std::string_view name, nb::handle value) {
  const auto text = [&] { return nb::cast<std::string_view>(value); };
  if (name == "op") keywords.op = dynamic::op_named(text());
  if (name == "monoid")
    keywords.monoid = {nb::cast<const Tape&>(value[0]).lambda(), numbers_of(value[1]), nb::cast<bool>(value[2])};
  if (name == "predicate") keywords.predicate = nb::cast<const Tape&>(value).lambda();
  if (name == "exclusive") keywords.exclusive = true;
  if (name == "reverse") keywords.reverse = true;
  if (name == "init") keywords.init = numbers_of(value);
  if (name == "dtype") keywords.dtype = static_cast<Type>(nb::cast<u8>(value));
  if (name == "axis") keywords.axis = nb::cast<int>(value);
  if (name == "bins") keywords.bins = nb::cast<std::size_t>(value);
  if (name == "range") keywords.range = {nb::cast<double>(value[0]), nb::cast<double>(value[1])};
  if (name == "accumulate") keywords.accumulate = true;
  if (name == "deterministic") keywords.deterministic = true;
  if (name == "unique") keywords.unique = true;
  if (name == "fill") keywords.fill = numbers_of(value);
  if (name == "bounds") keywords.bounds = dynamic::bounds_named(text());
  if (name == "descending") keywords.descending = true;
  if (name == "bits") keywords.bits = {nb::cast<u32>(value[0]), nb::cast<u32>(value[1])};
  if (name == "k") keywords.k = nb::cast<std::size_t>(value);
  if (name == "smallest") keywords.smallest = true;
  if (name == "side") keywords.side = dynamic::side_named(text());
  if (name == "capacity") keywords.capacity = nb::cast<std::size_t>(value);
  if (name == "strategy") keywords.strategy = text();
  if (name == "narrow") keywords.narrow = true;
}

/// `allocate(type, shape)` gives a node for each new result. With `reads_count`, the call waits and returns the count
/// at which its results end, which then gets no array.
std::optional<i64> run(std::string_view name, const Place& place, const nb::dict& operands, const nb::dict& keywords,
                       const std::vector<const Node*>& out, nb::handle allocate, bool reads_count) {
  if (Interruption::current() != nullptr)
    refuse("a signal's handler called Upsweep during another of its calls",
           "set a flag there, and make the call later.");
  Session session(place);
  dynamic::Request request{.device = place.device};
  std::size_t longest = 0;
  for (const auto& [role, given] : operands) {
    const Node* node = nb::cast<const Node*>(given);
    const auto describe = [node, &session](detail::Call& call) {
      node->describe(call, session, dynamic::size_of(node->shape));
    };
    request.operands[static_cast<dynamic::Role>(nb::cast<u8>(role))] = {node->types, node->shape, describe};
    longest = std::max(longest, dynamic::size_of(node->shape));
  }
  for (const auto& [keyword, value] : keywords) {
    if (!value.is_none() && value.ptr() != Py_False)
      set_keyword(request.keywords, nb::cast<std::string_view>(keyword), value);
  }

  WithoutGil others_may_run;
  request.allocate = [&](Type type, const Shape& shape) {
    if (reads_count && shape.empty()) return detail::Memory::allocate(place.device, dynamic::layout_for({type}), 1);
    std::shared_ptr<const Foreign> array;
    others_may_run.with_gil([&] { array = nb::cast<const Node&>(allocate(static_cast<u8>(type), shape)).array; });
    return session.output(array, false);
  };
  const auto heed_signals = [&] {
    if (session.works_in_place()) return;  // To stop would lose the input.
    others_may_run.with_gil([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
  };

  // Off a GPU a call finds its own fault, which another thread's must not take first.
  std::unique_lock<std::recursive_mutex> turn;
  if (place.gpu == on_host) turn = runtime_of(place.device).take_turn();
  for (const Node* node : out) request.out.push_back({session.output(node->array, true), node->shape});
  std::optional<Interruption> interruption;
  // Python handles signals on its main thread alone.
  if (longest > longest_uninterrupted && gettid() == getpid()) interruption.emplace(heed_signals);
  const dynamic::Results results = dynamic::operation_named(name)(request);
  interruption.reset();
  session.finish();
  if (!reads_count) return {};
  i64 count = 0;
  results.back().memory.download(&count, 1);
  return count;
}

void require_no_truncation(u8 values, u8 slots) {
  dynamic::require_no_truncation({static_cast<Type>(values)}, static_cast<Type>(slots), "values");
}

PyObject* exception_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::argument:
    case ErrorKind::trap: return PyExc_ValueError;
    case ErrorKind::type: return PyExc_TypeError;
    case ErrorKind::index: return PyExc_IndexError;
    case ErrorKind::memory: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
  }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetString(exception_for(error.kind()), error.what());
  }
}

void bind_devices(nb::module_& module) {
  using Released = nb::call_guard<WithoutGil>;
  struct Progress {
    Mark mark;
  };
  nb::class_<Progress>(module, "Mark")
      .def("is_done", [](const Progress& progress) { return progress.mark(false); })
      .def("wait", [](const Progress& progress) { progress.mark(true); }, Released());
  module.def("free_exports", Owned::free_abandoned, Released());
  nb::class_<Place>(module, "Place")
      .def_static("open", &Place::open, Released())
      .def_ro("gpu", &Place::gpu)
      .def_prop_ro("name", [](const Place& place) { return place.device.name(); })
      .def(
          "scratch_bytes", [](const Place& place) { return place.device.scratch_bytes(); }, Released())
      .def(
          "free_scratch", [](const Place& place) { place.device.free_scratch(); }, Released())
      .def("on_stream", &Place::on_stream, Released())
      .def(
          "synchronize", [](const Place& place) { runtime_of(place.device).wait_for_all(); }, Released())
      .def("mark", [](const Place& place) { return Progress{runtime_of(place.device).mark()}; })
      .def("precede", [](const Place& place, std::uintptr_t stream) {
        runtime_of(place.device).precede(reinterpret_cast<void*>(stream));
      });
  const auto names = [] {
    std::vector<std::string> all;
    for (const Device& device : devices()) all.push_back(device.name());
    return all;
  };
  module.def("devices", names, Released());
  module.def("get_num_threads", get_num_threads);
  module.def("set_num_threads", set_num_threads);
  nb::class_<Owned>(module, "Owned")
      .def(
          "__init__",
          [](Owned* self, const Place* place, u8 type, Shape shape) {
            const WithoutGil may_wait;
            new (self) Owned(place, static_cast<Type>(type), std::move(shape));
          },
          nb::arg("place").none(), nb::arg("type"), nb::arg("shape"))
      .def("shorten", &Owned::shorten)
      .def("capsule", [](nb::pointer_and_handle<Owned> self) { return self.p->capsule(self.h); });
}

void bind_inputs(nb::module_& module) {
  using Steps = std::vector<std::tuple<u8, u8, std::vector<u32>, u64>>;
  const auto make_tape = [](Tape* self, const Codes& operands, const Steps& given, std::vector<u32> results,
                            const Codes& result_types, i64 origin) {
    std::vector<Tape::Step> steps;
    for (const auto& [opcode, type, earlier, immediate] : given)
      steps.push_back({static_cast<ir::Opcode>(opcode), static_cast<Type>(type), earlier, immediate});
    new (self) Tape(types_of(operands), std::move(steps), std::move(results), types_of(result_types),
                    static_cast<u64>(origin));
  };
  nb::class_<Tape>(module, "Tape").def("__init__", make_tape);
  nb::dict opcodes;
  for (const ir::OpcodeInfo& row : ir::opcode_table) opcodes[nb::cast(row.name)] = static_cast<u8>(row.opcode);
  module.attr("opcodes") = opcodes;
  module.def("bits_of", bits_of);

  nb::class_<Node>(module, "Node")
      .def_static("of", [](nb::handle array, bool writable,
                           bool as_bf16) { return Node::of(std::make_shared<Foreign>(array, writable, as_bf16)); })
      .def_static(
          "constant",
          [](u8 type, nb::handle number) { return Node::constant({static_cast<Type>(type), bits_of(type, number)}); })
      .def_static("counting", &Node::counting)
      .def_static("zip", &Node::zip)
      .def_static("map",
                  [](const Tape& tape, std::vector<Node> operands, const Shape& shape) {
                    return Node::zip(std::move(operands), shape).map(std::make_shared<Tape>(tape));
                  })
      .def("gather", &Node::gather)
      .def("take", &Node::take)
      .def_ro("shape", &Node::shape)
      .def_prop_ro("is_dense", [](const Node& node) { return node.array->is_dense(); })
      .def_prop_ro("footprint", [](const Node& node) { return node.array->footprint(); })
      .def_prop_ro("types", [](const Node& node) {
        Codes codes;
        for (const Type type : node.types) codes.push_back(static_cast<u8>(type));
        return codes;
      });
}

}  // namespace
}  // namespace upsweep::python

NB_MODULE(_core, module) {
  using namespace upsweep::python;
  nb::set_leak_warnings(false);  // Devices stay open for the life of the process.
  nb::register_exception_translator(translate);
  module.attr("version") = UPSWEEP_VERSION;
  await_work_at_exit();
  bind_devices(module);
  bind_inputs(module);
  module.def("run", run);
  module.def("require_no_truncation", require_no_truncation);
}

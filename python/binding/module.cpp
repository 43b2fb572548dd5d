// upsweep._core. Types, roles and opcodes cross as integers.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "array/dry_run.hpp"
#include "gil.hpp"
#include "keywords.hpp"
#include "runtime/runtime.hpp"
#include "session.hpp"
#include "tracing.hpp"
#include "upsweep/array/explain.hpp"
#include "upsweep/base/threads.hpp"
#include "xla.hpp"

namespace upsweep::python {
namespace {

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
  if (!thrown) sleep_for_good();  // This is no C++ exception, but the unwinding with which Python ends a thread.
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
            new (self) Owned(place, layout_of_code(type), std::move(shape));
          },
          nb::arg("place").none(), nb::arg("type"), nb::arg("shape"))
      .def("shorten", &Owned::shorten)
      .def("capsule", [](nb::pointer_and_handle<Owned> self) { return self.p->capsule(self.h); });
}

/// Gives the types of a scan's or a reduction's result, for an input of these.
std::vector<u8> total_types(const std::vector<u8>& codes, const nb::dict& given, nb::handle checks) {
  dynamic::Keywords keywords;
  set_keywords(keywords, given, checks);
  if (given.contains("monoid")) {
    const Body& body = nb::cast<const Body&>(given["monoid"][0].attr("_body"));
    keywords.monoid = monoid_of(detail::function_node(body.function, body.result, {}, 0), given["monoid"]);
  }
  detail::PooledVector<Node> fields;
  for (const u8 code : codes) fields.push_back(Node::discard(layout_of_code(code)));
  const Layout& totals = dynamic::totals_layout(keywords, *map_node(fields, {})->layout);
  std::vector<u8> found;
  for (std::size_t field = 0; field < totals.types.size(); ++field) {
    const Type type = totals.types[field];
    found.push_back(
        code_of(totals.starts_complex(field) ? dynamic::layout_for({type, type}, 1) : dynamic::layout_for(type)));
    field += totals.starts_complex(field) ? 1 : 0;
  }
  return found;
}

void bind_calls(nb::module_& module) {
  nb::class_<Foreign>(module, "Array")
      .def_static("of", &Foreign::of)
      .def_static("placeholder", &Foreign::placeholder)
      .def_prop_ro("type", [](const Foreign& array) { return code_of(*array.layout); })
      .def_ro("shape", &Foreign::shape)
      .def_prop_ro("is_dense", &Foreign::is_dense)
      .def_prop_ro("footprint", &Foreign::footprint);
  nb::class_<Rehearsal>(module, "Rehearsal").def(nb::init<>());
  nb::class_<Session>(module, "Session")
      .def(nb::init<nb::dict, nb::dict, nb::object>(), nb::arg(), nb::arg(), nb::arg().none())
      .def_static("find_names", &Session::find_names)
      .def("arrays", &Session::arrays)
      .def("is_whole", &Session::is_whole)
      .def("plain_results", &Session::plain_results)
      .def("signature", &Session::signature)
      .def("rehearse", &Session::rehearse)
      .def("run", &Session::run, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("total_types", total_types);
  module.def("explain", [](const nb::callable& calls) { return explain(calls); });
  module.def("compile_ahead", [](const nb::callable& calls) {
    std::optional<detail::DryRun> dry(std::in_place, true);
    invoked(calls);
    const WithoutGil others_may_run;
    dry.reset();
  });
  const auto any = nb::arg().none();
  module.def(
      "call",
      [](nb::handle name, nb::dict operands, nb::dict keywords, nb::object out, nb::handle length, nb::handle device,
         nb::handle stream, bool updates, bool waits) {
        return Session::call({}, name, std::move(operands), std::move(keywords), std::move(out), length, device, stream,
                             updates, waits);
      },
      any, any, any, any, any, any, any, nb::arg("updates") = false, nb::arg("waits") = false);
  module.def("call_like", &Session::call, any, any, any, any, any, any, any, any, nb::arg("updates") = false,
             nb::arg("waits") = false);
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
  bind_tracing(module);
  bind_calls(module);
  bind_xla(module);
}

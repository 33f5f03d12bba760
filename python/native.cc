// `tircheck._native`: what the package calls. Verdicts cross as the JSON that `--json` prints.
#include <fmt/core.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstring>

#include "backends/backend.h"
#include "backends/bundle_files.h"
#include "backends/device/device.h"
#include "gate/conclusion.h"
#include "gate/gate.h"
#include "gate/pass_watcher.h"
#include "gate/schedule_watcher.h"
#include "ir/error.h"
#include "ir/print.h"
#include "ir/read.h"
#include "opt/opt.h"
#include "python/arguments.h"
#include "python/large_stack.h"
#include "report/json.h"
#include "report/terminal.h"
#include "verifier/check.h"
#include "verifier/contract.h"
#include "verifier/preconditions/preconditions.h"

namespace tircheck::python {
namespace {

namespace nb = nanobind;

/// A report as JSON, and for people.
using Report = std::pair<std::string, std::string>;
/// A program's text, and its name in messages.
using Program = std::pair<std::string, std::string>;
/// The address of a TVM object, and TVM's version.
using Live = std::pair<uintptr_t, std::string>;
using Tensor = nb::ndarray<nb::ro, nb::device::cpu>;

// NOLINTNEXTLINE(performance-no-int-to-ptr): that is how Python has it
void* HandleOf(const Live& live) { return reinterpret_cast<void*>(live.first); }

void WithoutGil(const std::function<void()>& work) {
  const nb::gil_scoped_release release;
  OnLargeStack(work);
}

/// It keeps the GIL, so that no other thread edits the module meanwhile.
gate::SnapshotPtr Take(const Live& module) {
  gate::SnapshotPtr snapshot;
  OnLargeStack([&] { snapshot = gate::TakeSnapshot(HandleOf(module), module.second); });
  return snapshot;
}

std::string Serialize(const Live& object) {
  std::string json;
  OnLargeStack([&] { json = ir::graph::LiveCopy(HandleOf(object), object.second).ToJson(); });
  return json;
}

/// "input", "before" or "after"; and an array's name, type, shape and bytes.
using Saved = std::tuple<const char*, std::string, std::string, std::vector<int64_t>, nb::bytes>;

std::vector<Saved> ArraysOf(const Evidence& evidence) {
  std::vector<Saved> saved;
  const auto add = [&](const char* group, const std::vector<interpreter::Array>& arrays) {
    for (const auto& [name, type, shape, bytes] : arrays)
      saved.emplace_back(group, name, interpreter::NumpyName(type), shape, nb::bytes(bytes->data(), bytes->size()));
  };
  add("input", evidence.input);
  add("before", evidence.results[0]);
  add("after", evidence.results[1]);
  return saved;
}

std::pair<Report, std::vector<Saved>> Check(const Program& before, const Program& after, Options options) {
  options.keeps_evidence = true;
  verifier::ReadPreconditions(options);
  report::Record record{before.second, after.second, options.pass};
  WithoutGil([&] {
    const auto start = std::chrono::steady_clock::now();
    try {
      const ir::Module first = ir::ParseModule(before.first, before.second);
      record.verdict = check(first, ir::ParseModule(after.first, after.second), options);
    } catch (const Unsupported& construct) {
      record.verdict.reason = std::string("cannot read ") + construct.what();
    }
    record.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  });
  return {{report::ToJson(record), report::Describe(record)}, ArraysOf(record.verdict.evidence)};
}

/// The functions that changed, as TVMScript; the options under which to check them; and whether a signature changed.
using Transformed = std::tuple<std::map<std::string, std::string>, Options, bool>;

Transformed Transform(const Program& program, const std::string& pass, const std::vector<std::string>& arguments,
                      const std::map<std::string, std::string>& keywords, const Options& options) {
  Transformed result;
  WithoutGil([&] {
    const opt::Step step{pass, arguments, keywords};
    const ir::Module module = ir::ParseModule(program.first, program.second);
    try {
      const opt::Transformed made = opt::Transform(module, step, options);
      std::map<std::string, std::string> scripts;
      for (const ir::Function& function : made.module.functions) {
        if (function.body != module.Find(function.name)->body) scripts[function.name] = ir::PrintFunction(function);
      }
      result = {scripts, made.options, made.changes_signature};
    } catch (const passes::Refusal& refusal) {
      throw passes::Refusal(fmt::format("{} refuses: {}", pass, refusal.what()));
    }
  });
  return result;
}

/// Calls `visit` with the offset in bytes of each element, in row-major order.
void ForEachElement(const Tensor& tensor, const auto& visit) {
  for (size_t i = 0; i < tensor.size(); ++i) {
    int64_t offset = 0;
    for (size_t axis = tensor.ndim(), rest = i; axis-- > 0; rest /= tensor.shape(axis))
      offset += static_cast<int64_t>(rest % tensor.shape(axis)) * tensor.stride(axis);
    visit(offset * static_cast<int64_t>(tensor.itemsize()));
  }
}

interpreter::Array ArrayOf(const Tensor& tensor) {
  const nb::dlpack::dtype dtype = tensor.dtype();
  const ir::Type type{static_cast<ir::TypeCode>(dtype.code), dtype.bits};
  if (dtype.lanes != 1 || dtype.bits % 8 != 0 || dtype.bits > 64 || type.is_handle() ||
      dtype.code == static_cast<uint8_t>(nb::dlpack::dtype_code::Complex) || type.code > ir::TypeCode::kE8M0Fnu) {
    throw InputError("an array must hold bools, integers or real floats of 8 to 64 bits");
  }
  std::string bytes;
  bytes.reserve(tensor.nbytes());
  ForEachElement(tensor,
                 [&](int64_t at) { bytes.append(static_cast<const char*>(tensor.data()) + at, tensor.itemsize()); });
  return {"",
          type,
          {tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()},
          std::make_shared<const std::string>(std::move(bytes))};
}

void WriteBack(const interpreter::Array& array, const nb::object& object) {
  nb::ndarray<nb::device::cpu> target;
  if (!nb::try_cast(object, target, false)) throw InputError(array.name + " is written, but its array is read-only");
  const char* next = array.bytes->data();
  ForEachElement(Tensor(target), [&](int64_t at) {
    std::memcpy(static_cast<char*>(target.data()) + at, next, target.itemsize());
    next += target.itemsize();
  });
}

Report Run(const Program& program, const std::vector<nb::object>& objects, const Options& options, bool race_free) {
  std::vector<interpreter::Array> given;
  for (const nb::object& object : objects) {
    Tensor tensor;
    if (!nb::try_cast(object, tensor, false))
      throw InputError("argument " + std::to_string(given.size() + 1) + " is neither a number nor an array on the CPU");
    given.push_back(ArrayOf(tensor));
  }
  std::vector<interpreter::Array> arrays = given;
  Execution execution;
  WithoutGil([&] {
    const ir::Module module = ir::ParseModule(program.first, program.second);
    execution = Call(module, {options.function, true, race_free}, arrays, options);
  });
  if (!execution.fault && !execution.external_calls.empty())
    throw Unsupported("what the external function " + execution.external_calls[0] + " does is not known");
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (*arrays[i].bytes != *given[i].bytes) WriteBack(arrays[i], objects[i]);
  }
  return {report::ToJson(execution), report::Describe(execution)};
}

std::vector<gate::Entry> Judge(gate::Gate& gate, const std::vector<gate::Step>& steps, const std::string& test) {
  std::vector<gate::Entry> failures;
  if (!steps.empty()) WithoutGil([&] { failures = gate.Judge(steps, test); });
  return failures;
}

void BindOptions(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(nb::init())
      .def_rw("sizes", &Options::sizes)
      .def_rw("assume", &Options::assumptions)
      .def_rw("remap", &Options::remaps)
      .def_rw("aliasing", &Options::aliasing)
      .def_rw("strict_overflow", &Options::strict_overflow)
      .def_prop_rw(
          "exact", [](const Options& self) { return self.floats == FloatMode::kExact; },
          [](Options& self, bool exact) { self.floats = exact ? FloatMode::kExact : FloatMode::kReal; })
      .def_rw("pass_name", &Options::pass)
      .def_rw("stage", &Options::stage)
      .def_rw("tolerance", &Options::tolerance)
      .def_rw("function", &Options::function)
      .def_rw("preconditions", &Options::preconditions_file)
      .def_rw("trace", &Options::trace)
      .def_rw("seed", &Options::seed)
      .def_rw("timeout", &Options::timeout_seconds);
  nb::class_<gate::Terms>(module, "Terms")
      .def(nb::init<std::string, double, std::map<std::string, std::string>>())
      .def_rw("assume", &gate::Terms::assumptions)
      .def_ro("stage", &gate::Terms::stage)
      .def_ro("tolerance", &gate::Terms::tolerance)
      .def_ro("remap", &gate::Terms::remaps);
  nb::class_<gate::Settings>(module, "Settings")
      .def(nb::init())
      .def_rw("options", &gate::Settings::options)
      .def_rw("baseline", &gate::Settings::baseline)
      .def_rw("update_baseline", &gate::Settings::updates_baseline)
      .def_rw("strict", &gate::Settings::strict)
      .def_rw("only_pass", &gate::Settings::only_passes)
      .def_rw("only_func", &gate::Settings::only_functions)
      .def_rw("require_pass", &gate::Settings::required_passes)
      .def_rw("cache", &gate::Settings::cache_folder)
      .def_rw("junit", &gate::Settings::junit_file)
      .def_rw("html", &gate::Settings::html_file)
      .def_rw("save", &gate::Settings::save_folder);
}

void BindBackends(nb::module_& module) {
  using namespace backends;
  nb::class_<Bundle>(module, "Bundle").def(nb::init<std::string, std::string, std::string>());
  nb::class_<Workers>(module, "Workers")
      .def(nb::init<std::string, std::vector<std::string>>())
      .def("check", [](Workers& self, const Bundle& bundle, const std::string& config, const std::string& save_folder,
                       const Options& options) {
        report::Record record;
        WithoutGil([&] { record = CheckBackend(self, {bundle, config, save_folder}, options); });
        return Report(report::ToJson(record), report::Describe(record));
      });
  module.def("read_bundle", [](const std::string& folder) { return ReadBundle(folder); });
  module.def("serve_device", ServeDevice);
}

void BindGate(nb::module_& module) {
  using namespace gate;
  nb::class_<Entry>(module, "Entry")
      .def_ro("key", &Entry::key)
      .def_ro("test", &Entry::test)
      .def_ro("fails", &Entry::fails)
      .def_prop_ro("report", [](const Entry& self) { return Report(self.json, self.text); });
  nb::class_<Conclusion>(module, "Conclusion")
      .def_prop_ro("passed", [](const Conclusion& self) { return self.status == Conclusion::Status::kPassed; })
      .def_ro("failures", &Conclusion::failures)
      .def_ro("summary", &Conclusion::summary);
  nb::class_<Session>(module, "Session")
      .def(nb::init<std::string>())
      .def_static("create", [](const Settings& settings) { return Session::Create(settings); })
      .def("environment", &Session::Environment)
      .def("read",
           [](const Session& self, size_t offset) {
             std::vector<Entry> entries = self.Read(offset);
             std::erase_if(entries, [](const Entry& entry) { return !entry.omission.empty(); });
             return std::pair(std::move(entries), offset);
           })
      .def("conclude", Conclude)
      .def("remove", &Session::Remove);
  nb::class_<Gate>(module, "Gate").def(nb::init<Session>());
  nb::class_<PassWatcher>(module, "PassWatcher")
      .def(nb::init())
      .def("enter", [](PassWatcher& self, const std::string& pass, const Terms& terms,
                       const Live& live) { self.Enter(pass, terms, HandleOf(live), [&] { return Take(live); }); })
      .def("define", [](PassWatcher& self, const Live& live) { self.Define(Take(live)); })
      .def("leave", [](PassWatcher& self, const Live& live) { self.Leave(HandleOf(live), Take(live)); })
      .def_prop_ro("depth", &PassWatcher::depth)
      .def("defer", [](PassWatcher& self, ScheduleWatcher& schedule) { self.Defer(schedule.Take()); })
      .def("unwind", &PassWatcher::Unwind)
      .def("judge", [](PassWatcher& self, Gate& gate, const std::string& test, bool is_last) {
        return Judge(gate, self.Take(is_last), test);
      });
  nb::class_<ScheduleWatcher>(module, "ScheduleWatcher")
      .def("__init__", [](ScheduleWatcher* self, const Live& live) { new (self) ScheduleWatcher(Take(live)); })
      .def("apply", [](ScheduleWatcher& self, const std::string& primitive, const Live& live, const Terms& terms,
                       const std::string& obstacle) { self.Apply(primitive, Take(live), terms, obstacle); })
      .def("judge",
           [](ScheduleWatcher& self, Gate& gate, const std::string& test) { return Judge(gate, self.Take(), test); });
}

}  // namespace
}  // namespace tircheck::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro's
NB_MODULE(_native, module) {
  using namespace tircheck;
  // TVM keeps its instruments, and so our objects, until after Python has shut down.
  nanobind::set_leak_warnings(false);
  module.attr("version") = TIRCHECK_VERSION;
  const nanobind::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  const nanobind::exception<Unsupported> unsupported(module, "Unsupported", PyExc_NotImplementedError);
  const nanobind::exception<passes::Refusal> refusal(module, "Refusal", PyExc_ValueError);
  python::BindOptions(module);
  python::BindGate(module);
  python::BindBackends(module);
  module.def("read_text", [](const std::string& path) { return ir::ReadText(path); });
  module.def("plain_name", [](const std::string& pass) { return std::string(verifier::PlainName(pass)); });
  module.def("require_stage", [](const std::string& stage) { verifier::RequireStage(stage); });
  module.def("serialize", python::Serialize);
  module.def("check", python::Check);
  module.def("transform", python::Transform);
  module.def("identifier", ir::Identifier);
  module.def("run", python::Run);
}

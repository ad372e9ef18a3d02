// subpix._core, which only the package calls.
#include "core/gpu.h"
#include "job.h"
#include "subpix/coregister.h"
#include "subpix/io/field_file.h"

namespace subpix::python {
namespace {

using namespace nb::literals;

void raise_as(const char* kind, const std::exception& error) {
  const nb::object exception =
      nb::module_::import_("subpix._errors").attr("from_library")(kind, nb::bytes(error.what()));
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const OptionError& error) {
    raise_as("OptionError", error);
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const NoAlignment& error) {
    raise_as("NoAlignment", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  }
}

nb::list list_flags(const Job& job) {
  nb::list all;
  for (const cli::Flag& flag : job.flags.all())
    all.append(nb::make_tuple(flag.name, flag.value_name, flag.help, flag.default_text, flag.group));
  return all;
}

void give(Job& job, std::size_t flag, const nb::bytes& text, std::shared_ptr<io::Array> array,
          std::shared_ptr<io::FieldFile> field) {
  job.flags.all().at(flag).give({{text.c_str(), text.size()}, std::move(array), std::move(field)});
}

}  // namespace
}  // namespace subpix::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace subpix::python;
  nb::register_exception_translator(translate);
  nb::set_leak_warnings(false);  // Notebooks and Dask's workers keep results alive to the end.
  module.attr("version") = std::string(subpix::version());
  bind_arrays(module);
  bind_fields(module);
  nb::class_<Job>(module, "Job")
      .def("flags", list_flags)
      .def("give", give, "flag"_a, "text"_a, "array"_a = nb::none(), "field"_a = nb::none())
      .def("cancel", [](Job& job) { job.cancelled = true; })
      .def_prop_ro("done", [](const Job& job) { return job.done.load(); });
  bind_commands(module);
  bind_blocks(module);
  bind_file_lists(module);
  module.def("gpu_is_usable", subpix::gpu::usable, "index"_a, nb::call_guard<Unlock>());
}

// subpix._core, which only the package calls.
#include "core/gpu.h"
#include "job.h"
#include "subpix/coregister.h"

namespace subpix::python {
namespace {

using namespace nb::literals;

void raise_as(const char* kind, const Error& error) {
  const Diagnostic diagnostic = error.diagnostic();
  const std::string message = workflow::respelt(diagnostic, as_keyword);
  std::vector<std::string> keywords = diagnostic.options();
  for (std::string& keyword : keywords) keyword = as_keyword(keyword);
  const nb::object exception = nb::module_::import_("subpix._errors")
                                   .attr("from_library")(kind, nb::bytes(message.data(), message.size()),
                                                         std::string(to_string(diagnostic.code)), keywords);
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

}  // namespace
}  // namespace subpix::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace subpix::python;
  nb::register_exception_translator(translate);
  nb::set_leak_warnings(false);  // Notebooks and Dask's workers keep results alive to the end.
  module.attr("version") = std::string(subpix::version());
  bind_arrays(module);
  bind_fields(module);
  bind_job(module);
  bind_workflows(module);
  bind_blocks(module);
  bind_file_lists(module);
  module.def("gpu_is_usable", subpix::gpu::usable, "index"_a, nb::call_guard<Unlock>());
}

// Anything that Python calls with options as its keywords.
#pragma once

#include <atomic>
#include <string>
#include <string_view>

#include "arrays.h"
#include "subpix/workflow/schema.h"

namespace subpix::python {

/// It is set up, and then run once, with the GIL released. Other threads may watch and cancel it.
class Job {
 public:
  Job() = default;
  virtual ~Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Throws InputError if the job has no such option.
  [[nodiscard]] const workflow::Option& option(const std::string& name) const;

  workflow::Schema schema;
  std::atomic<double> done = 0;
  std::atomic<bool> cancelled = false;
};

/// Spells an option as Python does, such as `min_peak` or `model="auto"`.
[[nodiscard]] std::string as_keyword(std::string_view option, std::string_view value = {});

void bind_job(nb::module_& module);
void bind_workflows(nb::module_& module);
void bind_blocks(nb::module_& module);
void bind_fields(nb::module_& module);
void bind_file_lists(nb::module_& module);

}  // namespace subpix::python

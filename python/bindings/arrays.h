// Python's arrays, as the library takes them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "subpix/io/input.h"
#include "subpix/span.h"

namespace subpix::python {

namespace nb = nanobind;

/// Releases the GIL. Python before 3.14 unwinds a daemon thread that asks for it back during exit, which
/// would abort the process, so such a thread waits here instead.
class Unlock {
 public:
  Unlock() = default;
  Unlock(const Unlock&) = delete;
  Unlock& operator=(const Unlock&) = delete;
  ~Unlock() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// The fields of Python's MetadataItem, Band and Georeference.
using Items = std::vector<std::tuple<nb::str, nb::str, nb::str>>;
using Label = std::tuple<std::string, std::string, double, double, std::string, Items>;
using Place =
    std::tuple<std::optional<std::array<double, 6>>, std::string, std::vector<std::array<double, 5>>, Items>;

[[nodiscard]] Items to_python(const io::Metadata& metadata);
[[nodiscard]] Label to_python(const io::BandLabel& label);
[[nodiscard]] Place to_python(const io::Georeference& georeference);
[[nodiscard]] io::Georeference georeference_of(const Place& place);

[[nodiscard]] const char* dtype_name(SampleType type);

/// Each band of an array that was made to be filled.
[[nodiscard]] std::vector<OutputView> views_of(const io::Array& array, SampleType type);

/// Bytes in all. Throws InputError unless the array has this type and no gaps.
[[nodiscard]] Index packed_bytes(const io::Array& array, SampleType type);

/// A packed array of `type`, as values that may each span several samples.
template <class T>
[[nodiscard]] Span<T> span_of(const io::Array& array, SampleType type) {
  return {static_cast<T*>(const_cast<void*>(array.data)), packed_bytes(array, type) / Index{sizeof(T)},
          array.memory};
}

[[nodiscard]] inline std::string text_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

void bind_arrays(nb::module_& module);

}  // namespace subpix::python

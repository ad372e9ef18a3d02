// Offset fields in memory.
#include <nanobind/ndarray.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "job.h"
#include "subpix/io/field_file.h"
#include "workflow/summaries/draft.h"

namespace subpix::python {
namespace {

using namespace nb::literals;
using io::FieldFile;
using RowsAndCols = std::array<Index, 2>;
using Plane = nb::ndarray<const float, nb::ndim<2>, nb::device::cpu>;

FieldFile read_whole_field(const nb::bytes& name) {
  const std::string path = text_of(name);
  const Unlock unlocked;
  FieldFile file = io::read_field(path);
  file.derived = io::read_derived_bands(path);
  return file;
}

void save(const FieldFile& file, const nb::bytes& name, bool overwrite) {
  const std::string path = text_of(name);
  const Unlock unlocked;
  io::FieldWriter writer(path, file.header, overwrite, file.derived);
  writer.write(0, file.field.matches);
  writer.commit();
}

FieldFile blank(const std::array<RowsAndCols, 5>& sizes, const Place& place) {
  const auto& [reference, count, start, step, window] = sizes;
  if (std::min({reference[0], reference[1], count[0], count[1], step[0], step[1], window[0], window[1]}) < 1)
    throw InputError("a field's sizes and steps must be from 1 up");
  const Grid grid{{count[0], count[1]}, {start[0], start[1]}, {step[0], step[1]}, {window[0], window[1]}};
  FieldFile file;
  file.header.reference_size = {reference[0], reference[1]};
  file.header.georeference = georeference_of(place);
  file.header.grid = file.field.grid = grid;
  file.field.matches.assign(grid.count.area(), {.status = Status::masked});
  return file;
}

/// A window whose offset changes loses what was measured there. Velocities and strain no longer hold, and go.
FieldFile with_offsets(const FieldFile& old, const Plane& down, const Plane& across) {
  const Size count = old.field.grid.count;
  for (const Plane* plane : {&down, &across}) {
    if (Size{static_cast<Index>(plane->shape(0)), static_cast<Index>(plane->shape(1))} != count)
      throw InputError("the offsets must have the field's shape, " + std::to_string(count.rows) + "x" +
                       std::to_string(count.cols));
  }
  FieldFile file{old.header, old.field};
  std::ranges::copy_if(old.derived, std::back_inserter(file.derived), io::is_surface);
  for (Index k = 0; k < count.area(); ++k) {
    Match& match = file.field.matches[k];
    const Match given{down(k / count.cols, k % count.cols), across(k / count.cols, k % count.cols)};
    if (!std::isfinite(given.down + given.across)) {
      if (!std::isnan(match.down)) match = {.status = Status::masked};
    } else if (given.down != match.down || given.across != match.across) {
      match = given;
    }
  }
  return file;
}

std::string describe(const FieldFile& file) {
  const io::FieldHeader& header = file.header;
  const Grid& grid = header.grid;
  return workflow::dumped({{"shape", {grid.count.rows, grid.count.cols}},
                           {"start", {grid.start.row, grid.start.col}},
                           {"step", {grid.step.rows, grid.step.cols}},
                           {"window", {grid.window.rows, grid.window.cols}},
                           {"reference_shape", {header.reference_size.rows, header.reference_size.cols}},
                           {"origin_shift", {header.origin_shift.down, header.origin_shift.across}},
                           {"settings", header.settings},
                           {"notes", header.notes}});
}

nb::list bands(const FieldFile& file) {
  const Size count = file.field.grid.count;
  nb::list all;
  for (io::DerivedBand& band : io::all_bands(file)) {
    const nb::ndarray<nb::numpy, float> values(
        band.values.data(), {static_cast<std::size_t>(count.rows), static_cast<std::size_t>(count.cols)});
    all.append(nb::make_tuple(band.name, band.unit, band.meaning, nb::cast(values, nb::rv_policy::copy)));
  }
  return all;
}

}  // namespace

void bind_fields(nb::module_& module) {
  nb::class_<FieldFile>(module, "Field")
      .def_static("read", read_whole_field, "path"_a)
      .def_static("blank", blank, "sizes"_a, "place"_a)
      .def("save", save, "path"_a, "overwrite"_a)
      .def("with_offsets", with_offsets, "down"_a, "across"_a)
      .def("describe", describe)
      .def("bands", bands)
      .def("place", [](const FieldFile& file) { return to_python(io::place_of_cells(file.header)); });
  module.def("status_names", [] {
    std::vector<std::string> names(kStatusCount);
    for (int code = 0; code < kStatusCount; ++code) names[code] = to_string(static_cast<Status>(code));
    return names;
  });
}

}  // namespace subpix::python

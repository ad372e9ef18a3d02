#include "arrays.h"

#include <nanobind/ndarray.h>

#include "subpix/error.h"
#include "subpix/stream_order.h"

namespace subpix::python {
namespace {

using namespace nb::literals;

/// Files hold metadata in any encoding. As in a file's name, bytes that are not UTF-8 survive as surrogates.
constexpr const char* kKeepBytes = "surrogateescape";

io::Metadata metadata_of(const Items& items) {
  const auto bytes = [](const nb::str& text) {
    const auto encoded = nb::cast<nb::bytes>(text.attr("encode")("utf-8", kKeepBytes));
    return std::string(encoded.c_str(), encoded.size());
  };
  io::Metadata metadata;
  for (const auto& [name, value, domain] : items)
    metadata.push_back({bytes(name), bytes(value), bytes(domain)});
  return metadata;
}

void make_array(io::Array* self, const nb::handle& /*owner*/, std::uintptr_t address,
                const std::string& dtype, std::array<Index, 3> shape, std::array<Index, 3> strides,
                bool big_endian, bool on_gpu, const std::vector<Label>& labels, std::optional<double> no_data,
                const Place& place, const Items& metadata) {
  if (std::ssize(labels) != shape[0]) throw InputError("an image needs one label for each band");
  io::Array array{reinterpret_cast<const void*>(address),  // NOLINT(performance-no-int-to-ptr)
                  {shape[1], shape[2]},
                  dtype,
                  strides[0],
                  strides[1],
                  strides[2],
                  big_endian ? io::ByteOrder::big : io::ByteOrder::little,
                  on_gpu ? Memory::device : Memory::host,
                  {},
                  no_data,
                  georeference_of(place),
                  metadata_of(metadata)};
  array.bands.reserve(labels.size());
  for (const auto& [name, unit, scale, offset, colour, items] : labels)
    array.bands.push_back({name, unit, scale, offset, colour, metadata_of(items)});
  new (self) io::Array(std::move(array));
}

/// A GPU array, whose producer has ordered it before the legacy default stream.
struct Borrowed {
  explicit Borrowed(nb::ndarray<nb::ro, nb::device::cuda> capsule) : tensor(std::move(capsule)) {
    const Unlock unlocked;
    if (tensor.size() > 0) wait_for_default_stream(tensor.data());
  }

  [[nodiscard]] std::vector<Index> strides() const {
    std::vector<Index> bytes(tensor.ndim());
    for (std::size_t axis = 0; axis < bytes.size(); ++axis)
      bytes[axis] = tensor.stride(axis) * tensor.itemsize();
    return bytes;
  }

  nb::ndarray<nb::ro, nb::device::cuda> tensor;
};

}  // namespace

Items to_python(const io::Metadata& metadata) {
  const auto text = [](const std::string& bytes) {
    return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), kKeepBytes));
  };
  Items items;
  for (const auto& [name, value, domain] : metadata)
    items.emplace_back(text(name), text(value), text(domain));
  return items;
}

Label to_python(const io::BandLabel& label) {
  return {label.name, label.unit, label.scale, label.offset, label.colour, to_python(label.metadata)};
}

Place to_python(const io::Georeference& georeference) {
  std::vector<std::array<double, 5>> points;
  points.reserve(georeference.control_points.size());
  for (const auto& point : georeference.control_points)
    points.push_back({point.pixel, point.line, point.x, point.y, point.z});
  return {georeference.transform, georeference.projection, points, to_python(georeference.rpc)};
}

io::Georeference georeference_of(const Place& place) {
  const auto& [transform, system, points, rpc] = place;
  // WKT passes as it is, which spares opening PROJ's database.
  const bool wkt = system.empty() || system.find('[') != std::string::npos;
  io::Georeference georeference{transform, {}, wkt ? system : io::projection_of(system), metadata_of(rpc)};
  georeference.control_points.reserve(points.size());
  for (const auto& [pixel, line, x, y, z] : points)
    georeference.control_points.push_back({pixel, line, x, y, z});
  return georeference;
}

const char* dtype_name(SampleType type) {
  constexpr std::array kNames = {"uint8",   "uint16",        "int16",     "float32",
                                 "float64", "complex_int16", "complex64", "complex128"};
  return kNames.at(static_cast<std::size_t>(type));
}

Index packed_bytes(const io::Array& array, SampleType type) {
  const Index sample = sample_bytes(type);
  const auto follows = [](Index count, Index stride, Index wanted) { return count <= 1 || stride == wanted; };
  if (array.dtype != dtype_name(type) || !follows(array.size.cols, array.col_bytes, sample) ||
      !follows(array.size.rows, array.row_bytes, array.size.cols * sample) ||
      !follows(std::ssize(array.bands), array.band_bytes, array.size.area() * sample)) {
    throw InputError(std::string("a packed array of ") + dtype_name(type) + " is needed");
  }
  return std::ssize(array.bands) * array.size.area() * sample;
}

std::vector<OutputView> views_of(const io::Array& array, SampleType type) {
  const Span<std::byte> all = span_of<std::byte>(array, type);
  std::vector<OutputView> views;
  views.reserve(array.bands.size());
  for (Index band = 0; band < std::ssize(array.bands); ++band)
    views.emplace_back(all.data + band * all.size / std::ssize(array.bands), array.size, type, 0,
                       array.memory);
  return views;
}

void bind_arrays(nb::module_& module) {
  nb::class_<io::Array>(module, "Array")
      .def("__init__", make_array, "owner"_a, "address"_a, "dtype"_a, "shape"_a, "strides"_a, "big_endian"_a,
           "on_gpu"_a, "bands"_a, "no_data"_a.none(), "place"_a, "metadata"_a, nb::keep_alive<1, 2>());
  nb::class_<Borrowed>(module, "Borrowed")
      .def(nb::init<nb::ndarray<nb::ro, nb::device::cuda>>(), "capsule"_a.noconvert())
      .def_prop_ro("address",
                   [](const Borrowed& self) { return reinterpret_cast<std::uintptr_t>(self.tensor.data()); })
      .def_prop_ro("strides", &Borrowed::strides);
  module.def("projection_of", &io::projection_of, "definition"_a);
}

}  // namespace subpix::python

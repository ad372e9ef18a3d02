#include "io/formats/headerless.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "io/refusals.h"

namespace subpix::io {
namespace {

constexpr std::array<std::pair<std::string_view, GDALDataType>, 10> kRawTypes = {{
    {"uint8", GDT_Byte},
    {"uint16", GDT_UInt16},
    {"int16", GDT_Int16},
    {"uint32", GDT_UInt32},
    {"int32", GDT_Int32},
    {"float32", GDT_Float32},
    {"float64", GDT_Float64},
    {"complex_int16", GDT_CInt16},
    {"complex64", GDT_CFloat32},
    {"complex128", GDT_CFloat64},
}};

}  // namespace

std::vector<std::string> raw_dtypes() {
  std::vector<std::string> names;
  names.reserve(kRawTypes.size());
  for (const auto& [name, type] : kRawTypes) names.emplace_back(name);
  return names;
}

GDALDataType raw_type(std::string_view dtype) {
  const auto* const known = std::ranges::find(kRawTypes, dtype, [](auto& entry) { return entry.first; });
  return known != kRawTypes.end() ? known->second : GDT_Unknown;
}

FileLayout headerless_layout(const std::string& path, const RawLayout& raw) {
  const GDALDataType type = raw_type(raw.dtype);
  if (type == GDT_Unknown) {
    throw OptionError("dtype",
                      fmt::format("'{}' is not one of {}", raw.dtype, fmt::join(raw_dtypes(), ", ")));
  }
  if (raw.shape.rows <= 0 || raw.shape.cols <= 0) {
    throw OptionError("shape", fmt::format("{}x{} has no pixels", raw.shape.rows, raw.shape.cols));
  }
  std::error_code error;
  const auto bytes = static_cast<double>(std::filesystem::file_size(path, error));
  if (error) refuse_unopened(path, error);

  const Index pixel_bytes = GDALGetDataTypeSizeBytes(type);
  // The size is in floating point, where an absurd shape cannot overflow.
  const double needed = static_cast<double>(raw.shape.rows) * raw.shape.cols * pixel_bytes;
  if (bytes != needed) {
    throw InputError(fmt::format("{}: has {:.0f} bytes, but {}x{} samples of {} take {:.0f}", path, bytes,
                                 raw.shape.rows, raw.shape.cols, raw.dtype, needed));
  }
  return {path, type, raw.byte_order, raw.shape, {0}, pixel_bytes, raw.shape.cols * pixel_bytes};
}

}  // namespace subpix::io

// What can be opened: a file, or something in memory that stands in for one. Link subpix::io.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "subpix/image.h"

namespace subpix::io {

/// An item of metadata, as GDAL names it. The default domain is the empty one.
struct MetadataItem {
  std::string name;
  std::string value;
  std::string domain{};

  friend bool operator==(const MetadataItem&, const MetadataItem&) = default;
};
using Metadata = std::vector<MetadataItem>;

/// Where an image lies on the map.
struct Georeference {
  /// GDAL's geotransform, which counts from the outer corner of the first pixel.
  std::optional<std::array<double, 6>> transform;
  /// Control points, for images such as Sentinel-1's that have no transform.
  struct ControlPoint {
    double pixel, line, x, y, z;
  };
  std::vector<ControlPoint> control_points;
  std::string projection;  ///< WKT; empty if unknown.
  /// The camera model of a satellite image (rational polynomial coefficients), as GDAL's RPC domain has it.
  Metadata rpc{};
  /// The rasters that give the x and the y of the pixels, as GDAL's GEOLOCATION domain names them. Outputs do
  /// not keep them.
  Metadata lookup{};
};

/// The same ground on a grid whose outer corner lies at `corner` and whose cells measure `cell`. Both are in
/// the present grid's pixels, counted from its outer corner.
[[nodiscard]] Georeference regrid(Georeference georeference, Point corner, Offset cell);

/// The WKT of a coordinate system such as "EPSG:32607". Throws InputError.
[[nodiscard]] std::string projection_of(const std::string& definition);

/// What a file says of one band's values.
struct BandLabel {
  std::string name{};
  std::string unit{};
  double scale = 1;  ///< A value means value * scale + offset.
  double offset = 0;
  /// GDAL's name for the band's role, such as "Red", "Green" or "Blue". Only an Array may have "Alpha".
  std::string colour{};
  Metadata metadata{};  ///< Such as `wavelength` and `fwhm`.
};

enum class ByteOrder : std::uint8_t { little, big };

/// Bands that the caller holds, in any layout. Jobs read them where they lie, a block at a time. In device
/// memory, the samples of a row must be adjacent, and of a SampleType.
struct Array {
  const void* data = nullptr;  ///< The first sample of the first band.
  Size size;
  /// One of raw_dtypes(), or int8, int64 or uint64.
  std::string dtype;
  Index band_bytes = 0;  ///< From one sample to the next along each axis; of any sign.
  Index row_bytes = 0;
  Index col_bytes = 0;
  ByteOrder byte_order = ByteOrder::little;
  Memory memory = Memory::host;

  std::vector<BandLabel> bands{{}};
  std::optional<double> no_data{};
  Georeference georeference{};
  Metadata metadata{};  ///< Of the whole picture, such as its sensor and date.
};

struct FieldFile;

/// A name that GDAL opens. With an array or a field, the name serves only in messages.
struct Input {
  Input() = default;
  Input(std::string file) : name(std::move(file)) {}
  Input(const char* file) : name(file) {}

  [[nodiscard]] bool empty() const { return name.empty(); }

  std::string name;
  std::shared_ptr<const Array> array;
  std::shared_ptr<const FieldFile> field;
};

}  // namespace subpix::io

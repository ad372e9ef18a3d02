#include "io/formats/isce.h"

#include <fmt/format.h>

#include <filesystem>

#include "io/paths.h"
#include "io/raster/completeness.h"
#include "io/raster/file_layout.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

/// Whether `vrt` says how to read `data`. A VRT may also be a crop or a mosaic that only shares its name.
bool describes(const std::string& vrt, const std::string& data) {
  if (!is_local_file(vrt) || open_flat(data)) return false;
  const Dataset dataset = try_open(vrt, nullptr);
  // Unless the data opens alone, the VRT's fault is the one to report.
  if (!dataset) return !try_open(data, nullptr);
  const auto layout = find_layout(*dataset, 1);
  if (!layout || !is_same_file(layout->path, data)) return false;
  // If the samples begin at the first byte, any signature there is chance.
  return layout->block_starts.front() == 0 || !try_open(data, nullptr);
}

}  // namespace

bool is_isce_xml(const std::string& name) {
  return name.ends_with(".xml") && is_local_file(name) &&
         read_bytes(name, 4096).find("<imageFile") != std::string::npos;
}

std::string name_for_gdal(const std::string& name) {
  const GdalErrors ignored;
  const fs::path path = name;
  std::string data = is_isce_xml(name) ? fs::path(path).replace_extension().string() : name;
  std::string vrt = data + ".vrt";
  if (!is_local_file(data)) {
    // ISCE leaves Sentinel-1's bursts in their TIFF, and writes only the .xml and the .vrt.
    if (is_local_file(vrt)) return vrt;
    if (data != name) throw InputError(fmt::format("{}: its data file {} is missing", name, data));
    return name;
  }
  if (path.extension() == ".vrt") return name;
  if (!is_local_file(vrt)) vrt = fs::path(data).replace_extension(".vrt");
  return describes(vrt, data) ? vrt : data;
}

}  // namespace subpix::io

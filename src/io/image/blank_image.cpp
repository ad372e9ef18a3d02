#include "io/image/blank_image.h"

#include <array>
#include <filesystem>

#include <gdal_priv.h>
#include <ogr_spatialref.h>
#include "io/metadata/aux_file.h"
#include "io/metadata/georeference.h"
#include "io/metadata/image_settings.h"
#include "io/metadata/metadata.h"

namespace subpix::io {
namespace {

std::array<const char*, 2> driver_for(ImageFormat format) {
  return {format == ImageFormat::tiff ? "GTiff" : "ENVI", nullptr};
}

/// Writes all of the header that the format can hold.
void create(const std::string& path, const std::string& name, ImageFormat format, const ImageHeader& header) {
  const auto [size, type, no_data] = header.info;
  const auto count = static_cast<int>(header.bands.size());
  CPLStringList options;
  if (format == ImageFormat::envi) {
    options.SetNameValue("SUFFIX", "ADD");
  } else {
    // Pillow cannot read a single 16-bit band that is marked as a separate plane.
    if (count > 1) options.SetNameValue("INTERLEAVE", "BAND");
    // Otherwise three or four bands of bytes would be colour.
    options.SetNameValue("PHOTOMETRIC", "MINISBLACK");
    options.SetNameValue("BLOCKYSIZE", "1");
  }
  register_drivers();
  const GdalWriting writing;
  const auto check = [&](bool done) { writing.errors.check_written(name, done); };
  // GDAL would show what is there to every driver, one of which takes 20 ms to open PROJ's database.
  std::filesystem::remove(path);
  GDALDriver& driver = *GetGDALDriverManager()->GetDriverByName(driver_for(format)[0]);
  Dataset dataset(driver.Create(path.c_str(), size.cols, size.rows, count, gdal_type(type), options.List()));
  check(dataset != nullptr);
  write_image_settings(*dataset, header.settings);
  {
    const GdalErrors unsupported;  // What the format refuses goes to the .aux.xml.
    write_items(*dataset, header.metadata);
    write_georeference(*dataset, header.georeference);
    for (int k = 0; k < count; ++k) write_label(*dataset->GetRasterBand(k + 1), header.bands[k]);
  }
  if (no_data && format == ImageFormat::tiff) {
    // Closing a TIFF would write the no-data value to every pixel. With none, it only extends the file.
    GDALClose(dataset.release());
    dataset.reset(
        GDALDataset::Open(path.c_str(), GDAL_OF_RASTER | GDAL_OF_UPDATE, driver_for(format).data()));
    check(dataset != nullptr);
  }
  for (int k = 0; no_data && k < count; ++k) dataset->GetRasterBand(k + 1)->SetNoDataValue(*no_data);
  if (format == ImageFormat::envi)
    dataset->SetDescription(
        envi_text(std::filesystem::path(name).filename()).c_str());  // ENVI's header quotes this description.
  GDALClose(dataset.release());
  check(true);
}

/// An ENVI header gives a projection in ESRI's dialect, which lacks such systems as a rotated pole.
bool envi_can_name(const std::string& projection) {
  static constexpr std::array<const char*, 2> kOptions = {"FORMAT=WKT1_ESRI", nullptr};
  const GdalErrors ignored;
  char* text = nullptr;
  const bool named =
      projection.empty() || from_wkt(projection).exportToWkt(&text, kOptions.data()) == OGRERR_NONE;
  VSIFree(text);
  return named;
}

bool envi_keeps_place(const std::string& path, const ImageHeader& header) {
  const GdalErrors ignored;
  const Dataset dataset = try_open(path, driver_for(ImageFormat::envi).data());
  return dataset && keeps_place(read_georeference(*dataset), header.georeference, header.info.size);
}

}  // namespace

void create_blank_image(const std::string& path, const std::string& name, ImageFormat format,
                        const ImageHeader& header) {
  ImageHeader wanted = format == ImageFormat::envi ? in_envi_terms(header) : header;
  if (wanted.bands.size() == 1) wanted.bands.front().colour.clear();
  std::filesystem::remove(path + kAuxSuffix);
  ImageHeader own = wanted;
  // ENVI's fields for these hold no projection, and GDAL reads them only where there is no map.
  if (format == ImageFormat::envi) {
    own.georeference.control_points.clear();
    own.georeference.rpc.clear();
    if (!envi_can_name(own.georeference.projection)) own.georeference = {};
  }
  create(path, name, format, own);
  // The nearest grid that ENVI can describe would be a wrong one, and GDAL would prefer it to the .aux.xml.
  if (format == ImageFormat::envi && own.georeference.transform && !envi_keeps_place(path, own)) {
    own.georeference = {};
    create(path, name, format, own);
  }
  write_aux_file(path, name, wanted);
}

std::vector<FileLayout> locate_bands(const std::string& path, ImageFormat format, const ImageHeader& header) {
  const Size size = header.info.size;
  const Dataset dataset = try_open(path, driver_for(format).data());
  if (!dataset || size_of(*dataset) != size || dataset->GetRasterCount() != std::ssize(header.bands))
    return {};
  std::vector<FileLayout> bands;
  for (int band = 1; band <= dataset->GetRasterCount(); ++band) {
    std::optional<FileLayout> layout = find_layout(*dataset, band);
    if (!layout || layout->type != gdal_type(header.info.type)) return {};
    const Index first = layout->block_starts.front();
    if (layout->block_starts.back() != first + (size.rows - layout->block.rows) * layout->row_bytes)
      return {};
    layout->block = size;
    layout->block_starts = {first};
    bands.push_back(std::move(*layout));
  }
  return bands;
}

}  // namespace subpix::io

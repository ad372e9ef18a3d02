#include "io/formats/snap.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <pugixml.hpp>
#include <vector>

#include "io/paths.h"
#include "io/raster/completeness.h"
#include "io/raster/file_layout.h"
#include "io/refusals.h"
#include "io/text_file.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

fs::path with_extension(fs::path path, const char* extension) {
  return path.replace_extension(extension);
}

/// `letter` is 'i' or 'q'. Stripmap products call their bands just that.
bool is_part(const fs::path& band, char letter) {
  const std::string stem = band.stem();
  return stem.starts_with(letter) && (stem.size() == 1 || stem[1] == '_');
}

fs::path part(const fs::path& band, char letter) {
  return band.parent_path() / (letter + band.filename().string().substr(1));
}

bool is_band(const fs::path& image) {
  return is_local_file(image) || is_local_file(with_extension(image, ".hdr"));
}

/// Whether a file that only has the name of a part is one.
bool is_big_endian_and_real(const fs::path& image) {
  const GdalErrors ignored;
  const Dataset dataset = open_complete(image);
  const auto layout = find_layout(*dataset, 1);
  return layout && layout->byte_order == ByteOrder::big && GDALDataTypeIsComplex(layout->type) == 0;
}

bool has_polarisation(const fs::path& band, const std::string& polarisation) {
  return polarisation.empty() ||
         lower_case('_' + band.stem().string() + '_').find('_' + lower_case(polarisation) + '_') !=
             std::string::npos;
}

/// Returns the .img of the one image in the folder that fits, or of its real part if it has two.
fs::path choose(const std::string& name, const fs::path& folder, const std::string& polarisation) {
  std::vector<fs::path> all;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    const fs::path image = with_extension(entry.path(), ".img");
    if (entry.path().extension() == ".hdr" && !(is_part(image, 'q') && is_band(part(image, 'i'))))
      all.push_back(image);
  }
  if (error) refuse_unopened(folder, error);
  if (all.empty()) throw InputError(name + ": holds no image");
  std::ranges::sort(all);
  std::vector<fs::path> chosen = all;
  std::erase_if(chosen, [&](const fs::path& band) { return !has_polarisation(band, polarisation); });
  if (chosen.size() == 1) return chosen.front();

  std::vector<std::string> names;
  for (const fs::path& band : chosen.empty() ? all : chosen) names.push_back(band.filename());
  throw InputError(
      fmt::format("{}: {}; choose by `polarisation`, or open {}/NAME, where NAME is one of {}", name,
                  chosen.empty() ? "has no image of polarisation " + polarisation : "holds several images",
                  folder.string(), fmt::join(names, ", ")));
}

/// Reads a band's no-data value from the .dim, since the ENVI headers do not have it.
std::optional<double> declared_no_data(const std::string& dim, const std::string& band) {
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = document.load_file(dim.c_str()); !result)
    throw InputError(fmt::format("{}: truncated or damaged: {}", dim, result.description()));
  for (const pugi::xml_node info : document.document_element().child("Image_Interpretation").children()) {
    if (info.child_value("BAND_NAME") == band && info.child("NO_DATA_VALUE_USED").text().as_bool())
      return info.child("NO_DATA_VALUE").text().as_double();
  }
  return std::nullopt;
}

}  // namespace

std::optional<SnapImage> find_snap(const std::string& name, const OpenOptions& options) {
  const fs::path path = name.ends_with('/') ? fs::path(name).parent_path() : fs::path(name);
  const fs::path extension = path.extension();
  std::error_code ignored;
  const bool names_product = (extension == ".dim" || extension == ".data") &&
                             fs::is_directory(with_extension(path, ".data"), ignored);
  const bool names_band =
      (extension == ".img" || extension == ".hdr") && is_local_file(with_extension(path, ".hdr"));
  if (!names_product && !names_band) return std::nullopt;

  const fs::path band = names_product ? choose(name, with_extension(path, ".data"), options.polarisation)
                                      : with_extension(path, ".img");
  const fs::path folder = fs::absolute(band).lexically_normal().parent_path();
  const fs::path dim = with_extension(folder, ".dim");
  const bool has_dim = folder.extension() == ".data" && is_local_file(dim);
  const bool named_as_part = is_part(band, 'i') || is_part(band, 'q');
  const bool paired = named_as_part && is_band(part(band, 'i')) && is_band(part(band, 'q'));
  const bool lone_part = named_as_part && !paired && is_local_file(band) && is_big_endian_and_real(band);
  if (!names_product && !has_dim && !paired && !lone_part) return std::nullopt;

  if (!has_polarisation(band, options.polarisation))
    throw InputError(fmt::format("{}: is not of polarisation {}", name, options.polarisation));
  if (lone_part && options.band == 0) {
    throw InputError(
        fmt::format("{}: is one part of a complex image, and {} is missing; `band=1` reads it alone",
                    band.string(), part(band, is_part(band, 'i') ? 'q' : 'i').filename().string()));
  }
  SnapImage image{band, "", band.stem(), "", std::nullopt};
  if (paired && options.band == 0) {
    image.first = part(band, 'i');
    image.second = part(band, 'q');
    image.title.erase(0, 2);
  } else if (paired && names_product && options.band == 2) {
    image.first = part(band, 'q');
    image.title = part(band, 'q').stem();
  }
  require_band(name, options.band, paired && names_product ? 2 : 1);
  if (has_dim) {
    image.dim = dim;
    image.no_data = declared_no_data(dim, fs::path(image.first).stem());
  }
  return image;
}

}  // namespace subpix::io

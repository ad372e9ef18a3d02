#include "io/formats/nisar.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <vector>

#include <gdal_priv.h>
#include "io/gdal_support.h"

namespace subpix::io {
namespace {

constexpr std::array<const char*, 2> kHdf5 = {"HDF5", nullptr};

/// How far a coordinate may lie from an even grid, in pixels.
constexpr double kMaxUnevenness = 1e-3;

/// GDAL's multidimensional view of a file. Its raster view leaves out arrays of one dimension.
class Hdf5Tree {
 public:
  explicit Hdf5Tree(const std::string& file)
      : dataset_(GDALDataset::Open(file.c_str(), GDAL_OF_MULTIDIM_RASTER, kHdf5.data())),
        root_(dataset_ ? dataset_->GetRootGroup() : nullptr) {}

  /// Returns null if the file has no such group.
  [[nodiscard]] std::shared_ptr<GDALGroup> group(const std::string& path) const {
    return root_ ? root_->OpenGroupFromFullname(path) : nullptr;
  }

 private:
  GdalErrors ignored_;
  QuietHdf5 quiet_;
  Dataset dataset_;
  std::shared_ptr<GDALGroup> root_;
};

struct NisarImage {
  std::string product;  ///< The product's group, such as "/science/LSAR/RSLC/swaths".
  std::string frequency;
  std::string polarisation;

  [[nodiscard]] std::string group() const { return product + "/frequency" + frequency; }
  [[nodiscard]] std::string gdal_name(const std::string& file) const {
    return fmt::format("HDF5:\"{}\":/{}/{}", file, group(), polarisation);
  }
};

/// A wave is sent as horizontal, vertical, left or right circular, and received as one of the first two.
bool is_polarisation(const std::string& name) {
  return name.size() == 2 && name.find_first_of("HVLR") == 0 && name.find_last_of("HV") == 1;
}

std::vector<NisarImage> images_of(const std::string& file) {
  const Hdf5Tree tree(file);
  std::vector<NisarImage> images;
  for (const char* radar : {"LSAR", "SSAR"}) {
    for (const char* product : {"RSLC/swaths", "SLC/swaths", "GSLC/grids"}) {
      for (const char* frequency : {"A", "B"}) {
        const NisarImage image{fmt::format("/science/{}/{}", radar, product), frequency, ""};
        const auto group = tree.group(image.group());
        if (!group) continue;
        for (const std::string& array : group->GetMDArrayNames()) {
          if (is_polarisation(array)) images.push_back({image.product, frequency, array});
        }
      }
    }
  }
  return images;
}

/// Says how to ask for each image. The options cannot tell two products in one file apart.
std::string choices(const std::string& file, const std::vector<NisarImage>& images) {
  const bool one_product = images.front().product == images.back().product;
  std::vector<std::string> ways;
  ways.reserve(images.size());
  for (const NisarImage& image : images) {
    ways.push_back(one_product
                       ? fmt::format("`frequency={}` `polarisation={}`", image.frequency, image.polarisation)
                       : image.gdal_name(file));
  }
  return fmt::to_string(fmt::join(ways, ", "));
}

/// Returns nothing unless the group has such an array, with exactly `count` numbers along at most one
/// dimension.
std::vector<double> read_array(const GDALGroup& group, const std::string& name, std::size_t count) {
  const auto array = group.OpenMDArray(name);
  if (!array || array->GetDimensionCount() > 1 || array->GetTotalElementsCount() != count) return {};
  std::vector<double> values(count);
  const GUInt64 start = 0;
  if (!array->Read(&start, &count, nullptr, nullptr, GDALExtendedDataType::Create(GDT_Float64),
                   values.data()))
    return {};
  return values;
}

struct Axis {
  double edge;  ///< The outer edge of the first pixel.
  double step;
};

/// The file gives the pixels' centres.
Axis read_axis(const std::string& name, const GDALGroup& group, const std::string& array, Index count) {
  const std::vector<double> centres = read_array(group, array, count);
  const double step = centres.size() > 1 ? (centres.back() - centres.front()) / (count - 1) : 0;
  bool even = step != 0;
  for (Index k = 0; even && k < count; ++k)
    even = std::abs((centres[k] - centres.front()) / step - k) <= kMaxUnevenness;
  if (!even) throw InputError(fmt::format("{}: its {} are not {} evenly spaced numbers", name, array, count));
  return {centres.front() - step / 2, step};
}

std::string read_projection(const std::string& name, const GDALGroup& group) {
  const auto array = group.OpenMDArray("projection");
  const auto code = array ? array->GetAttribute("epsg_code") : nullptr;
  if (!code) throw InputError(name + ": has no projection with an epsg_code");
  try {
    return projection_of(fmt::format("EPSG:{}", code->ReadAsInt()));
  } catch (const InputError& error) {
    throw InputError(name + ": " + error.what());
  }
}

}  // namespace

std::optional<std::string> find_nisar(const std::string& name, const OpenOptions& options) {
  register_drivers();
  const GdalErrors ignored;
  if (GDALIdentifyDriverEx(name.c_str(), GDAL_OF_RASTER, kHdf5.data(), nullptr) == nullptr)
    return std::nullopt;
  const std::vector<NisarImage> all = images_of(name);
  if (all.empty()) return std::nullopt;
  if (name.find('"') != std::string::npos)
    throw InputError(name +
                     ": GDAL cannot read an HDF5 image whose path has a double quote; rename or link it");

  const auto fits = [](const std::string& wanted, const std::string& value) {
    return wanted.empty() || EQUAL(wanted.c_str(), value.c_str());
  };
  std::vector<NisarImage> chosen = all;
  std::erase_if(chosen, [&](const NisarImage& image) {
    return !fits(options.frequency, image.frequency) || !fits(options.polarisation, image.polarisation);
  });
  if (chosen.size() == 1) return chosen.front().gdal_name(name);
  throw InputError(
      fmt::format("{}: {}; choose one of {}", name,
                  chosen.empty() ? "has no image of that frequency and polarisation" : "holds several images",
                  choices(name, chosen.empty() ? all : chosen)));
}

std::optional<Georeference> nisar_georeference(const std::string& name, Size size) {
  constexpr std::string_view kPrefix = "HDF5:";
  const std::size_t path = name.rfind("://science/");
  if (!name.starts_with(kPrefix) || path == std::string::npos || path < kPrefix.size() ||
      name.find("SAR/GSLC/grids/frequency", path) == std::string::npos) {
    return std::nullopt;
  }
  std::string file = name.substr(kPrefix.size(), path - kPrefix.size());
  if (file.starts_with('"')) file = file.substr(1, file.size() - 2);
  const Hdf5Tree tree(file);
  const auto group = tree.group(name.substr(path + 2, name.rfind('/') - path - 2));
  if (!group) throw InputError(name + ": its map grid cannot be read");
  const Axis x = read_axis(name, *group, "xCoordinates", size.cols);
  const Axis y = read_axis(name, *group, "yCoordinates", size.rows);
  return Georeference{
      std::array{x.edge, x.step, 0.0, y.edge, 0.0, y.step}, {}, read_projection(name, *group)};
}

}  // namespace subpix::io

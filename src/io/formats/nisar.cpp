#include "io/formats/nisar.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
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

/// The file and the group in GDAL's name for an image.
struct ImagePlace {
  std::string file;
  std::string group;
};

std::optional<ImagePlace> place_in_file(const std::string& name) {
  constexpr std::string_view kPrefix = "HDF5:";
  const std::size_t path = name.rfind("://science/");
  if (!name.starts_with(kPrefix) || path == std::string::npos || path < kPrefix.size()) return std::nullopt;
  std::string file = name.substr(kPrefix.size(), path - kPrefix.size());
  if (file.starts_with('"')) file = file.substr(1, file.size() - 2);
  return ImagePlace{file, name.substr(path + 2, name.rfind('/') - path - 2)};
}

/// Returns the numbers of a small array of any shape, or nothing if there is none or they are not all finite.
std::vector<double> read_whole_array(const Hdf5Tree& tree, const std::string& group,
                                     const std::string& name) {
  constexpr std::size_t kMostNumbers = 1 << 24;
  const auto parent = tree.group(group);
  const auto array = parent ? parent->OpenMDArray(name) : nullptr;
  if (!array || array->GetTotalElementsCount() > kMostNumbers) return {};
  std::vector<std::size_t> shape;
  for (const auto& dimension : array->GetDimensions()) shape.push_back(dimension->GetSize());
  const std::vector<GUInt64> start(shape.size());
  std::vector<double> values(array->GetTotalElementsCount());
  const bool read = array->Read(start.data(), shape.data(), nullptr, nullptr,
                                GDALExtendedDataType::Create(GDT_Float64), values.data());
  if (!read || !std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return {};
  return values;
}

/// Turns times or ranges into positions on an even axis of the image, and returns that axis's step. The step
/// is zero unless both the axis and the nodes rise.
double to_pixels(std::vector<double>& nodes, const std::vector<double>& axis, Index length) {
  if (std::ssize(axis) != length || !(axis.back() > axis.front()) ||
      std::ranges::adjacent_find(nodes, std::greater_equal{}) != nodes.end())
    return 0;
  const double step = (axis.back() - axis.front()) / static_cast<double>(length - 1);
  for (double& node : nodes) node = (node - axis.front()) / step;
  return step;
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
  const std::optional<ImagePlace> place = place_in_file(name);
  if (!place || place->group.find("SAR/GSLC/grids/frequency") == std::string::npos) return std::nullopt;
  const Hdf5Tree tree(place->file);
  const auto group = tree.group(place->group);
  if (!group) throw InputError(name + ": its map grid cannot be read");
  const Axis x = read_axis(name, *group, "xCoordinates", size.cols);
  const Axis y = read_axis(name, *group, "yCoordinates", size.rows);
  return Georeference{
      std::array{x.edge, x.step, 0.0, y.edge, 0.0, y.step}, {}, read_projection(name, *group)};
}

std::shared_ptr<const Swath> nisar_centroids(const std::string& name, Size size) {
  const std::optional<ImagePlace> place = place_in_file(name);
  const std::size_t swaths = place ? place->group.find("/swaths/frequency") : std::string::npos;
  if (!place || swaths == std::string::npos) return nullptr;
  const std::string product = place->group.substr(0, swaths);
  const std::string shared = product + "/metadata/processingInformation/parameters";
  const std::string own = shared + place->group.substr(place->group.rfind('/'));
  const Hdf5Tree tree(place->file);
  // Older products keep the table's axes one level up, for both frequencies.
  const auto nodes = [&](const char* axis) {
    const std::vector<double> values = read_whole_array(tree, own, axis);
    return values.empty() ? read_whole_array(tree, shared, axis) : values;
  };
  CentroidTable table{nodes("zeroDopplerTime"), nodes("slantRange"),
                      read_whole_array(tree, own, "dopplerCentroid")};
  const double row_seconds =
      to_pixels(table.rows, read_whole_array(tree, product + "/swaths", "zeroDopplerTime"), size.rows);
  const double spacing = to_pixels(table.cols, read_whole_array(tree, place->group, "slantRange"), size.cols);
  // A converter that knows no centroid writes zeros, and the data then say more.
  if (row_seconds == 0 || spacing == 0 || table.values.size() != table.rows.size() * table.cols.size() ||
      std::ranges::count(table.values, 0) == std::ssize(table.values))
    return nullptr;
  for (double& value : table.values) value *= row_seconds;
  return std::make_shared<Swath>(Swath{.table = std::move(table), .annotated = true});
}

}  // namespace subpix::io

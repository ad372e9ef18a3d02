#include "io/formats/container.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include <gdal_priv.h>
#include "io/formats/tiff_description.h"
#include "io/gdal_support.h"
#include "io/metadata/metadata.h"

namespace subpix::io {
namespace {

/// Returns each subdataset's "NAME" or "DESC".
std::vector<std::string> subdatasets(GDALDataset& dataset, std::string_view what) {
  std::vector<std::string> values;
  for (const MetadataItem& item : read_domain(dataset, "SUBDATASETS")) {
    if (item.name == fmt::format("SUBDATASET_{}_{}", values.size() + 1, what)) values.push_back(item.value);
  }
  return values;
}

}  // namespace

std::string only_subdataset(const std::string& name, GDALDataset& dataset) {
  // Without HDF5's driver, netCDF's takes its files and leaves out what it cannot read.
  if (name.ends_with(".h5")) require_driver(name);
  std::vector<std::string> names = subdatasets(dataset, "NAME");
  if (names.empty() && driver_name(dataset) == "HDF5") {
    throw InputError(
        name +
        ": holds no image that GDAL can read. It leaves out arrays behind external links, compounds other "
        "than (real, imaginary), and formats newer than its HDF5 library; with h5py, write the file with "
        "libver='v110' or the default");
  }
  if (names.empty()) throw InputError(name + ": holds no image");
  if (names.size() == 1) return names.front();

  // The part that all names share is given once.
  std::string prefix = names.front();
  for (const std::string& other : names) prefix.erase(std::ranges::mismatch(prefix, other).in1, prefix.end());
  prefix.erase(prefix.find_last_of("/:") + 1);
  for (std::string& other : names) other.erase(0, prefix.size());
  throw InputError(fmt::format("{}: holds only subdatasets; open one as {}NAME, where NAME is one of {}",
                               name, prefix, fmt::join(names, ", ")));
}

void require_one_page(const std::string& name, GDALDataset& dataset) {
  if (driver_name(dataset) != "GTiff" || STARTS_WITH_CI(name.c_str(), "GTIFF_DIR:")) return;
  // Each is described as "Page 2 (640P x 480L x 1B)".
  const std::vector<std::string> pages = subdatasets(dataset, "DESC");
  const std::string size = fmt::format("({}P x {}L ", dataset.GetRasterXSize(), dataset.GetRasterYSize());
  if (std::ranges::count_if(
          pages, [&](const std::string& page) { return page.find(size) != std::string::npos; }) < 2)
    return;
  throw InputError(fmt::format("{0}: holds {1} pages; open one as GTIFF_DIR:N:{0}, where N is from 1 to {1}",
                               name, pages.size()));
}

std::vector<FileLayout> stacked_planes(const std::string& name, GDALDataset& dataset) {
  if (driver_name(dataset) != "GTiff") return {};
  const int bands = dataset.GetRasterCount();
  const double planes = described_planes(std::string(metadata(dataset, "TIFFTAG_IMAGEDESCRIPTION")),
                                         static_cast<double>(size_of(dataset).area()) * bands);
  const CPLStringList files(dataset.GetFileList());
  if (!(planes >= 2) || !subdatasets(dataset, "NAME").empty() || STARTS_WITH_CI(name.c_str(), "GTIFF_DIR:") ||
      !metadata(dataset, "COMPRESSION", "IMAGE_STRUCTURE").empty() || files.empty())
    return {};
  const Index plane_bytes = size_of(dataset).area() * bands *
                            GDALGetDataTypeSizeBytes(dataset.GetRasterBand(1)->GetRasterDataType());
  VSIStatBufL status;
  // Other programs copy the description along with a single plane, which they may pad to whole tiles.
  if (VSIStatL(files[0], &status) != 0 ||
      block_size(*dataset.GetRasterBand(1)).cols != dataset.GetRasterXSize() ||
      status.st_size < 2 * plane_bytes || dataset.GetRasterBand(1)->GetOverviewCount() > 0)
    return {};

  std::vector<int> numbers(bands);
  std::iota(numbers.begin(), numbers.end(), 1);
  const std::vector<std::optional<FileLayout>> first = find_layouts(dataset, numbers);
  if (!std::ranges::all_of(first, [](const auto& layout) { return layout.has_value(); }))
    throw InputError(fmt::format(
        "{}: holds {} planes in one directory, which are read only from a local file", name, planes));
  const Index start = first.front()->block_starts.front();
  // The rest of the file may be no more than its header.
  if (status.st_size < start + 2 * plane_bytes) return {};
  if (const double needed = static_cast<double>(start) + planes * static_cast<double>(plane_bytes);
      static_cast<double>(status.st_size) < needed)
    throw InputError(fmt::format("{}: truncated: the file has {} bytes, but its {} planes take {:.0f}", name,
                                 status.st_size, planes, needed));
  std::vector<FileLayout> layouts;
  for (Index plane = 0; plane < static_cast<Index>(planes); ++plane) {
    for (const std::optional<FileLayout>& band : first) {
      for (Index& position : layouts.emplace_back(*band).block_starts) position += plane * plane_bytes;
    }
  }
  return layouts;
}

}  // namespace subpix::io

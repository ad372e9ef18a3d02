#include "io/container.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "io/missing_driver.h"

namespace subpix::io {
namespace {

/// Each subdataset's "NAME" or "DESC".
std::vector<std::string> subdatasets(GDALDataset& dataset, std::string_view what) {
  std::vector<std::string> values;
  for (CSLConstList item = dataset.GetMetadata("SUBDATASETS"); item != nullptr && *item != nullptr; ++item) {
    const std::string key = fmt::format("SUBDATASET_{}_{}=", values.size() + 1, what);
    if (std::string_view(*item).starts_with(key)) values.emplace_back(*item + key.size());
  }
  return values;
}

}  // namespace

std::string only_subdataset(const std::string& name, GDALDataset& dataset) {
  // Without HDF5's driver, netCDF's takes its files and leaves out what it cannot read.
  if (name.ends_with(".h5")) require_driver(name);
  std::vector<std::string> names = subdatasets(dataset, "NAME");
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

}  // namespace subpix::io

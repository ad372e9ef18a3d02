#include "io/missing_driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <string_view>

#include "io/gdal_support.h"

namespace subpix::io {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view title;
  std::array<const char*, 4> drivers;  ///< Any of these drivers reads the format. The first is the usual one.
  std::array<std::string_view, 4> signatures;  ///< How a file begins.
  std::string_view prefix{};                   ///< How a subdataset's name begins.
};

constexpr std::array kTiffSignatures = {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv};

constexpr std::array<Format, 6> kFormats = {{
    {"HDF5", {"HDF5"}, {"\x89HDF\r\n\x1a\n"}, "HDF5:"},
    {"netCDF", {"netCDF"}, {"CDF\x01", "CDF\x02", "CDF\x05"}, "NETCDF:"},
    {"JPEG 2000", {"JP2OpenJPEG", "JP2KAK", "JP2ECW", "JP2MrSID"}, {"\0\0\0\x0cjP  "sv, "\xff\x4f\xff\x51"}},
    {"JPEG", {"JPEG"}, {"\xff\xd8\xff"}},
    {"PNG", {"PNG"}, {"\x89PNG"}},
    {"TIFF", {"GTiff"}, kTiffSignatures, "GTIFF_DIR:"},
}};

}  // namespace

bool has_tiff_signature(std::string_view first_bytes) {
  return std::ranges::count(kTiffSignatures, first_bytes.substr(0, 4)) > 0;
}

void require_driver(const std::string& name) {
  register_drivers();
  std::string start(8, '\0');
  std::ifstream(name, std::ios::binary).read(start.data(), std::ssize(start));
  const auto begins = [](std::string_view text, std::string_view with) {
    return !with.empty() && text.starts_with(with);
  };
  const auto installed = [](const char* driver) {
    return driver != nullptr && GDALGetDriverByName(driver) != nullptr;
  };
  for (const Format& format : kFormats) {
    const bool matches =
        begins(name, format.prefix) ||
        std::ranges::any_of(format.signatures, [&](auto bytes) { return begins(start, bytes); });
    if (!matches || std::ranges::any_of(format.drivers, installed)) continue;
    throw InputError(fmt::format("{}: is {}, but GDAL's {} driver is not installed", name, format.title,
                                 format.drivers.front()));
  }
}

}  // namespace subpix::io

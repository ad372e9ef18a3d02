#include "io/gdal_support.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <fstream>
#include <mutex>
#include <string_view>
#include <system_error>

#include <gdal_priv.h>

namespace subpix::io {
namespace {

/// Returns a function of the copy of HDF5 that GDAL loaded, or null if it loaded none.
template <class Function>
Function* hdf5_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

using Hdf5Id = std::int64_t;

struct Hdf5Handler {
  static constexpr Hdf5Id kDefaultStack = 0;

  int (*get)(Hdf5Id, void**, void**) = hdf5_function<int(Hdf5Id, void**, void**)>("H5Eget_auto2");
  int (*set)(Hdf5Id, void*, void*) = hdf5_function<int(Hdf5Id, void*, void*)>("H5Eset_auto2");
};

const Hdf5Handler& hdf5_handler() {
  static const Hdf5Handler handler;
  return handler;
}

/// Asks HDF5 itself about the array of a name such as HDF5:"a.h5"://x.
bool is_signed_hdf5(const char* name) {
  constexpr int kTwosComplement = 1;
  const auto open_file = hdf5_function<Hdf5Id(const char*, unsigned, Hdf5Id)>("H5Fopen");
  const CPLStringList parts(CSLTokenizeString2(name, ":", CSLT_HONOURSTRINGS | CSLT_PRESERVEESCAPES));
  if (open_file == nullptr || parts.size() != 3) return false;
  // The zeros ask for reading only, and for the default properties. A call on a failed handle fails too.
  const QuietHdf5 quiet;
  const Hdf5Id file = open_file(parts[1], 0, 0);
  const Hdf5Id array = hdf5_function<Hdf5Id(Hdf5Id, const char*, Hdf5Id)>("H5Dopen2")(file, parts[2], 0);
  const Hdf5Id type = hdf5_function<Hdf5Id(Hdf5Id)>("H5Dget_type")(array);
  const bool is_signed = hdf5_function<int(Hdf5Id)>("H5Tget_sign")(type) == kTwosComplement;
  for (const Hdf5Id handle : {type, array, file}) hdf5_function<int(Hdf5Id)>("H5Idec_ref")(handle);
  return is_signed;
}

Dataset open_with(const std::string& name, const char* const* drivers) {
  static constexpr std::array<const char*, 3> kHdf5 = {"HDF5", "HDF5Image", nullptr};
  register_drivers();
  // Starting HDF5 takes milliseconds, which other formats should not pay.
  std::optional<QuietHdf5> quiet;
  if (GDALIdentifyDriverEx(name.c_str(), GDAL_OF_RASTER, kHdf5.data(), nullptr) != nullptr) quiet.emplace();
  const auto open = [&] {
    return Dataset(GDALDataset::Open(name.c_str(), GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, drivers));
  };
  if (Dataset dataset = open(); !dataset || !is_bare_netcdf(*dataset)) return dataset;
  const NetcdfAsStored as_stored;
  return open();
}

/// Explains why `name` did not open. When a driver gives up without a reason, GDAL says that the file is
/// absent or in no known format, which misleads.
std::string explain(const std::string& name, std::string failure) {
  const auto says = [&failure](const char* words) { return failure.find(words) != std::string::npos; };
  if (failure.starts_with(name + ": ")) failure.erase(0, name.size() + 2);
  const bool unknown = says("not recognized as") && !says("plugin");
  if (unknown || failure.empty() || failure == "No such file or directory") {
    if (GDALDriverH driver = GDALIdentifyDriverEx(name.c_str(), GDAL_OF_RASTER, nullptr, nullptr)) {
      return fmt::format("the {} data is missing, truncated or damaged", GDALGetDriverShortName(driver));
    }
  }
  return unknown ? "not in a known raster format (a file with no header needs `shape` and `dtype`)" : failure;
}

using namespace std::string_view_literals;

/// A common format, known by its first bytes. GDAL calls a file "not recognized" when its driver was left out
/// of the build or is an absent plugin.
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

GdalErrors::GdalErrors() {
  CPLPushErrorHandlerEx(record, this);
  CPLSetCurrentErrorHandlerCatchDebug(FALSE);  // Whoever sets CPL_DEBUG wants to see it.
  errno = 0;
}

GdalErrors::~GdalErrors() {
  CPLPopErrorHandler();
}

void CPL_STDCALL GdalErrors::record(CPLErr severity, CPLErrorNum /*number*/, const char* message) {
  const int system_error = errno;
  GdalErrors& errors = *static_cast<GdalErrors*>(CPLGetErrorHandlerUserData());
  std::string& failure = errors.failure_;
  // libtiff only warns of tags that the end of the file has cut off, but they hold the map and the no-data.
  const bool lost_tag = std::string_view(message).find("IO error during reading") != std::string_view::npos;
  if ((severity < CE_Failure && !lost_tag) || !failure.empty()) return;
  errors.system_error_ = system_error;
  failure = message;
  std::ranges::replace(failure, '\n', ' ');
  failure.erase(failure.find_last_not_of(" .") + 1);
}

void GdalErrors::check_written(const std::string& name, bool done) const {
  if (done && failure_.empty()) return;
  // Other values are left by calls that were meant to fail, such as the search for a sidecar.
  const int cause = failure_.empty() ? errno : system_error_;
  if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG || cause == EIO || cause == EROFS)
    throw Error(name + ": cannot be written: " + std::generic_category().message(cause));
  check<Error>(name, "cannot be written", CE_Failure);
}

QuietHdf5::QuietHdf5() {
  if (hdf5_handler().set == nullptr) return;
  hdf5_handler().get(Hdf5Handler::kDefaultStack, &handler_, &handler_data_);
  hdf5_handler().set(Hdf5Handler::kDefaultStack, nullptr, nullptr);
}

QuietHdf5::~QuietHdf5() {
  if (handler_ != nullptr) hdf5_handler().set(Hdf5Handler::kDefaultStack, handler_, handler_data_);
}

void CloseDataset::operator()(GDALDataset* dataset) const {
  const GdalErrors ignored;
  GDALClose(dataset);
}

void register_drivers() {
  static std::once_flag once;
  std::call_once(once, [] {
    const GdalErrors ignored;
    GDALAllRegister();
  });
}

Dataset try_open(const std::string& name, const char* const* drivers) {
  const GdalErrors ignored;
  return open_with(name, drivers);
}

Dataset open_dataset(const std::string& name, const char* const* drivers) {
  const GdalErrors errors;
  Dataset dataset = open_with(name, drivers);
  if (dataset && driver_name(*dataset) == "GTiff") errors.check(name, "truncated or damaged");
  if (dataset) return dataset;
  require_driver(name);
  throw InputError(fmt::format("{}: cannot be opened: {}", name, explain(name, errors.failure())));
}

std::string_view driver_name(GDALDataset& dataset) {
  return dataset.GetDriverName();
}

bool is_bare_netcdf(GDALDataset& dataset) {
  std::array<double, 6> transform{};
  return driver_name(dataset) == "netCDF" && dataset.GetRasterCount() > 0 &&
         GDALGetGeoTransform(&dataset, transform.data()) != CE_None &&
         metadata(dataset, "NC_GLOBAL#GDAL").empty();
}

bool has_signed_bytes(GDALRasterBand& band) {
  GDALDataset& dataset = *band.GetDataset();
  return band.GetRasterDataType() == GDT_Byte &&
         (metadata(band, "PIXELTYPE", "IMAGE_STRUCTURE") == "SIGNEDBYTE" ||
          (driver_name(dataset) == "HDF5Image" && is_signed_hdf5(dataset.GetDescription())));
}

std::string_view metadata(GDALMajorObject& object, const char* key, const char* domain) {
  const char* value = object.GetMetadataItem(key, domain);
  return value != nullptr ? value : "";
}

Size size_of(GDALDataset& dataset) {
  return {dataset.GetRasterYSize(), dataset.GetRasterXSize()};
}

Size block_size(GDALRasterBand& band) {
  int rows = 0;
  int cols = 0;
  band.GetBlockSize(&cols, &rows);
  return {rows, cols};
}

GDALDataType gdal_type(SampleType type) {
  static constexpr std::array kTypes = {GDT_Byte,    GDT_UInt16, GDT_Int16,    GDT_Float32,
                                        GDT_Float64, GDT_CInt16, GDT_CFloat32, GDT_CFloat64};
  return kTypes.at(static_cast<std::size_t>(type));
}

std::optional<SampleType> sample_type(GDALDataType type) {
  switch (type) {
    case GDT_Byte:
      return SampleType::uint8;
    case GDT_UInt16:
      return SampleType::uint16;
#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 7, 0)
    case GDT_Int8:
#endif
    case GDT_Int16:
      return SampleType::int16;
#if GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 11, 0)
    case GDT_CFloat16:
      return SampleType::complex64;
    case GDT_Float16:
#endif
    case GDT_Float32:
      return SampleType::float32;
    case GDT_UInt32:
    case GDT_Int32:
    case GDT_UInt64:
    case GDT_Int64:
    case GDT_Float64:
      return SampleType::float64;
    case GDT_CInt16:
      return SampleType::complex_int16;
    case GDT_CFloat32:
      return SampleType::complex64;
    case GDT_CInt32:
    case GDT_CFloat64:
      return SampleType::complex128;
    default:
      return std::nullopt;
  }
}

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

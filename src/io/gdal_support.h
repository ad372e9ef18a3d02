// GDAL on the library's terms: silent, failing by exception, and with no process-wide setting changed.
#pragma once

#include <cpl_conv.h>
#include <cpl_string.h>
#include <gdal.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "subpix/error.h"
#include "subpix/image.h"

// These are in gdal_priv.h, which is slow to compile.
class GDALColorTable;
class GDALDataset;
class GDALMajorObject;
class GDALRasterBand;

namespace subpix::io {

/// While it lives, GDAL prints nothing on this thread, and its first failure is kept. Every call into GDAL
/// is made under one.
class GdalErrors {
 public:
  GdalErrors();
  ~GdalErrors();
  GdalErrors(const GdalErrors&) = delete;
  GdalErrors& operator=(const GdalErrors&) = delete;

  /// Returns the first failure, on one line, or an empty string if there was none.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  /// Throws "<name>: <what>: <cause>" if a call failed. Some drivers report a failure and return success,
  /// others do the reverse, so both count.
  template <class Exception = InputError>
  void check(const std::string& name, std::string_view what, CPLErr result = CE_None) const {
    if (result == CE_None && failure_.empty()) return;
    throw Exception(name + ": " + std::string(what) + (failure_.empty() ? "" : ": " + failure_));
  }

  /// Checks a file that is being written. It throws Error, and prefers the system's cause, such as a full
  /// disk, to the driver's account of the step that failed.
  void check_written(const std::string& name, bool done = true) const;

 private:
  static void CPL_STDCALL record(CPLErr severity, CPLErrorNum number, const char* message);

  std::string failure_;
  int system_error_ = 0;  ///< The value of errno at the first failure.
};

/// While it lives, the HDF5 library, which bypasses GDAL's error handler, prints nothing on this thread.
class QuietHdf5 {
 public:
  QuietHdf5();
  ~QuietHdf5();
  QuietHdf5(const QuietHdf5&) = delete;
  QuietHdf5& operator=(const QuietHdf5&) = delete;

 private:
  void* handler_ = nullptr;
  void* handler_data_ = nullptr;
};

/// While it lives, GDAL on this thread is silent and puts nothing in an .aux.xml file.
struct GdalWriting {
  GdalErrors errors;
  CPLConfigOptionSetter no_sidecar{"GDAL_PAM_ENABLED", "NO", /*bSetOnlyIfUndefined=*/false};
};

/// While it lives, a netCDF variable that this thread opens has its first stored row at the top.
struct NetcdfAsStored {
  CPLConfigOptionSetter setting{"GDAL_NETCDF_BOTTOMUP", "NO", /*bSetOnlyIfUndefined=*/true};
};

struct CloseDataset {
  void operator()(GDALDataset* dataset) const;
};
using Dataset = std::unique_ptr<GDALDataset, CloseDataset>;

struct FreeText {
  void operator()(char* text) const { VSIFree(text); }
};
/// Text that GDAL allocated.
using GdalText = std::unique_ptr<char, FreeText>;

void register_drivers();

/// Opens `name` for reading, with any of `drivers` (a null-terminated list). Returns null if none takes it.
[[nodiscard]] Dataset try_open(const std::string& name, const char* const* drivers);

/// Opens `name` for reading. Throws InputError.
[[nodiscard]] Dataset open_dataset(const std::string& name, const char* const* drivers = nullptr);

[[nodiscard]] std::string_view driver_name(GDALDataset& dataset);

/// GDAL takes netCDF's rows to run from the bottom up, as they do on most maps and in the files that it
/// writes. In a bare array they run from the top.
[[nodiscard]] bool is_bare_netcdf(GDALDataset& dataset);

/// Whether the samples are signed bytes that GDAL delivers as unsigned, as it does before version 3.7.
[[nodiscard]] bool has_signed_bytes(GDALRasterBand& band);

/// Returns a metadata item, or an empty string if there is none.
[[nodiscard]] std::string_view metadata(GDALMajorObject& object, const char* key, const char* domain = "");

[[nodiscard]] Size size_of(GDALDataset& dataset);
[[nodiscard]] Size block_size(GDALRasterBand& band);

[[nodiscard]] GDALDataType gdal_type(SampleType type);

/// Returns the narrowest sample type that holds every value of `type` (for 64-bit integers, those below
/// 2^53).
[[nodiscard]] std::optional<SampleType> sample_type(GDALDataType type);

[[nodiscard]] bool has_tiff_signature(std::string_view first_bytes);

/// Throws InputError, naming the driver, if `name` is in a well-known format that this GDAL cannot read.
void require_driver(const std::string& name);

}  // namespace subpix::io

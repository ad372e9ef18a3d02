#include "io/staged_file.h"

#include <fmt/format.h>

#include <filesystem>
#include <system_error>

#include "subpix/error.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

bool is_zarr(const fs::path& folder) {
  std::error_code absent;
  return fs::exists(folder / ".zgroup", absent) || fs::exists(folder / ".zarray", absent) ||
         fs::exists(folder / "zarr.json", absent);
}

}  // namespace

StagedFile::StagedFile(const Output& output, bool overwrite, Kind kind)
    : path_(output.name), overwrite_(overwrite), kind_(kind), folder_(output.folder) {
  require_replaceable();
  if (!folder_) folder_ = std::make_shared<WorkFolder>(path_, overwrite);
  temporary_path_ = folder_->file("output");
}

StagedFile StagedFile::sidecar(const std::string& suffix) const {
  StagedFile other = *this;
  other.path_ += suffix;
  other.temporary_path_ += suffix;
  other.require_replaceable();
  return other;
}

void StagedFile::commit() {
  require_replaceable();  // Another run may have finished in the meantime.
  std::error_code error;
  std::error_code ignored;
  // One folder cannot be renamed over another, so the earlier one steps aside until the new one is in place.
  const std::string earlier = temporary_path_ + ".old";
  const bool steps_aside = kind_ == Kind::zarr && fs::exists(path_, ignored);
  if (steps_aside) fs::rename(path_, earlier, error);
  if (!error) fs::rename(temporary_path_, path_, error);
  if (error) {
    if (steps_aside) fs::rename(earlier, path_, ignored);
    throw Error(fmt::format("{}: cannot be written: {}", path_, error.message()));
  }
  // A GIS would show the replaced file's statistics and overviews for this one.
  for (const char* suffix : {".aux.xml", ".ovr"}) fs::remove(path_ + suffix, ignored);
}

void StagedFile::require_replaceable(const std::string& path, bool overwrite, Kind kind) {
  if (path.ends_with('/')) throw InputError(path + ": names a folder, not a regular file");
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  if (!fs::exists(status)) return;
  if (kind == Kind::zarr && !is_zarr(path)) throw InputError(path + ": exists and is not a Zarr");
  if (kind == Kind::file && !fs::is_regular_file(status))
    throw InputError(path + ": exists and is not a regular file");
  if (!overwrite) throw InputError(path + ": already exists; --overwrite replaces it");
}

}  // namespace subpix::io

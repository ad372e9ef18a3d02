#include "io/staged_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "subpix/error.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

/// Not by mkstemp or mkdtemp, whose results only their owner can read. Sets errno if it fails.
bool create(const std::string& path, StagedFile::Kind kind) {
  if (kind == StagedFile::Kind::zarr) return mkdir(path.c_str(), 0777) == 0;
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return descriptor >= 0 && close(descriptor) == 0;
}

bool is_zarr(const fs::path& folder) {
  std::error_code absent;
  return fs::exists(folder / ".zgroup", absent) || fs::exists(folder / ".zarray", absent) ||
         fs::exists(folder / "zarr.json", absent);
}

}  // namespace

StagedFile::StagedFile(std::string path, bool overwrite, Kind kind)
    : path_(std::move(path)),
      temporary_path_(fmt::format("{}.{:08x}.partial", path_, std::random_device()())),
      overwrite_(overwrite),
      kind_(kind) {
  if (path_.empty()) throw InputError("the output has no name");
  require_replaceable();
  if (!create(temporary_path_, kind_)) {
    throw InputError(fmt::format("{}: cannot be created: {}", path_, std::generic_category().message(errno)));
  }
}

StagedFile::~StagedFile() {
  if (std::error_code ignored; !committed_) fs::remove_all(temporary_path_, ignored);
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
  committed_ = true;
  if (steps_aside) fs::remove_all(earlier, ignored);
}

void StagedFile::require_replaceable() const {
  std::error_code absent;
  const fs::file_status status = fs::status(path_, absent);
  if (!fs::exists(status)) return;
  if (kind_ == Kind::zarr && !is_zarr(path_)) throw InputError(path_ + ": exists and is not a Zarr");
  if (kind_ == Kind::file && !fs::is_regular_file(status))
    throw InputError(path_ + ": exists and is not a regular file");
  if (!overwrite_) throw InputError(path_ + ": already exists; --overwrite replaces it");
}

}  // namespace subpix::io

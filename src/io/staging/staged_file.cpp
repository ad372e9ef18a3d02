#include "io/staging/staged_file.h"

#include <filesystem>
#include <system_error>

#include "io/metadata/aux_file.h"
#include "io/paths.h"
#include "io/staging/output_file.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

bool is_zarr(const fs::path& folder) {
  return is_present(folder / ".zgroup") || is_present(folder / ".zarray") || is_present(folder / "zarr.json");
}

}  // namespace

StagedFile::StagedFile(const Output& output, bool overwrite, Kind kind)
    : path_(output.name), overwrite_(overwrite), kind_(kind), folder_(output.folder) {
  require_replaceable(path_, overwrite_, kind_);
  if (!folder_) folder_ = std::make_shared<WorkFolder>(path_, overwrite);
  temporary_path_ = folder_->file("output");
}

void StagedFile::add_sidecar(const std::string& suffix) {
  require_replaceable(path_ + suffix, overwrite_, Kind::file);
  suffixes_.push_back(suffix);
}

void StagedFile::write(std::string_view bytes) const {
  write_file(temporary_path_, path_, bytes);
}

void StagedFile::commit() {
  // Another run may have finished in the meantime.
  require_replaceable(path_, overwrite_, kind_);
  std::vector<std::pair<std::string, std::string>> moves;
  for (const std::string& suffix : suffixes_) {
    require_replaceable(path_ + suffix, overwrite_, Kind::file);
    moves.emplace_back(temporary_path_ + suffix, path_ + suffix);
  }
  if (is_present(temporary_path_ + kAuxSuffix))
    moves.emplace_back(temporary_path_ + kAuxSuffix, path_ + kAuxSuffix);
  moves.emplace_back(temporary_path_, path_);
  move_into_place(moves);
}

void StagedFile::require_replaceable(const std::string& path, bool overwrite, Kind kind) {
  if (path.ends_with('/')) throw InputError(path + ": names a folder, not a regular file");
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  if (!fs::exists(status)) return;
  if (kind == Kind::zarr && !is_zarr(path)) throw InputError(path + ": exists and is not a Zarr");
  if (kind == Kind::file && !fs::is_regular_file(status))
    throw InputError(path + ": exists and is not a regular file");
  if (!overwrite) throw InputError(path + ": already exists; `overwrite` replaces it");
}

}  // namespace subpix::io

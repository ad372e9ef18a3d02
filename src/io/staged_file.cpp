#include "io/staged_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "subpix/error.h"

namespace subpix::io {

namespace fs = std::filesystem;

StagedFile::StagedFile(std::string path, bool overwrite)
    : path_(std::move(path)),
      temporary_path_(fmt::format("{}.{:08x}.partial", path_, std::random_device()())),
      overwrite_(overwrite) {
  if (path_.empty()) throw InputError("the output has no name");
  require_replaceable();
  // Not mkstemp, whose files only their owner can read.
  const int descriptor = open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    throw InputError(fmt::format("{}: cannot be created: {}", path_, std::generic_category().message(errno)));
  }
  close(descriptor);
}

StagedFile::~StagedFile() {
  if (!committed_) unlink(temporary_path_.c_str());
}

void StagedFile::commit() {
  require_replaceable();  // Another run may have finished in the meantime.
  std::error_code error;
  fs::rename(temporary_path_, path_, error);
  if (error) throw Error(fmt::format("{}: cannot be written: {}", path_, error.message()));
  committed_ = true;
}

void StagedFile::require_replaceable() const {
  std::error_code absent;
  const fs::file_status status = fs::status(path_, absent);
  if (!fs::exists(status)) return;
  if (!fs::is_regular_file(status)) throw InputError(path_ + ": exists and is not a regular file");
  if (!overwrite_) throw InputError(path_ + ": already exists; --overwrite replaces it");
}

}  // namespace subpix::io

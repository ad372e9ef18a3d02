#include "io/staging/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "subpix/error.h"

namespace subpix::io {

OutputFile::OutputFile(const std::string& path, std::string name, Use use)
    : name_(std::move(name)), use_(use) {
  const auto create = [&] { return open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666); };
  descriptor_ = create();
  if (descriptor_ < 0 && errno == ENOENT) {
    std::error_code error;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), error);
    if (error) fail(error.value());
    descriptor_ = create();
  }
  if (descriptor_ < 0) fail(errno);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void OutputFile::write(Index offset, std::span<const std::byte> bytes) {
  constexpr Index kFlushBytes = Index{16} << 20;
  const Index first_part = offset / kFlushBytes;
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) fail(written < 0 ? errno : ENOSPC);
    bytes = bytes.subspan(written);
    offset += written;
  }
  // This only starts the writing of each part that is now behind. The flush at the end reports any failure.
  if (const Index parts = offset / kFlushBytes - first_part; parts > 0 && use_ == Use::output)
    sync_file_range(descriptor_, first_part * kFlushBytes, parts * kFlushBytes, SYNC_FILE_RANGE_WRITE);
}

bool OutputFile::read(Index offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t got = pread(descriptor_, bytes.data(), bytes.size(), offset);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail(errno);
    if (got == 0) return false;
    bytes = bytes.subspan(got);
    offset += got;
  }
  return true;
}

Index OutputFile::size() const {
  const Index bytes = lseek(descriptor_, 0, SEEK_END);
  if (bytes < 0) fail(errno);
  return bytes;
}

void OutputFile::resize(Index bytes) {
  if (ftruncate(descriptor_, bytes) != 0) fail(errno);
}

void OutputFile::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail(errno);
}

void OutputFile::fail(int cause) const {
  throw Error(name_ + ": cannot be written: " + std::generic_category().message(cause));
}

void write_file(const std::string& path, const std::string& name, std::span<const std::byte> bytes) {
  OutputFile file(path, name);
  file.write(0, bytes);
  if (file.size() > std::ssize(bytes)) file.resize(std::ssize(bytes));
  file.close();
}

}  // namespace subpix::io

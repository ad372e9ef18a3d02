#include "io/mosaic/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "subpix/error.h"

namespace subpix::io {

OutputFile::OutputFile(const std::string& path, std::string name) : name_(std::move(name)) {
  const auto create = [&] { return open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666); };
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
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) fail(written < 0 ? errno : ENOSPC);
    bytes = bytes.subspan(written);
    offset += written;
  }
}

void OutputFile::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail(errno);
}

void OutputFile::fail(int cause) const {
  throw Error(name_ + ": cannot be written: " + std::generic_category().message(cause));
}

}  // namespace subpix::io

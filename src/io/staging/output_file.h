// A file that reports every failure to write it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <string_view>
#include "subpix/geometry.h"

namespace subpix::io {

/// Every call throws Error if it fails.
class OutputFile {
 public:
  /// An output is sent to the disk as it grows, so that little is left to flush at its end.
  enum class Use : std::uint8_t { output, scratch };

  /// Opens `path`, creating it and the folders above it if need be. Messages call it `name`.
  OutputFile(const std::string& path, std::string name, Use use = Use::output);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(Index offset, std::span<const std::byte> bytes);
  /// Returns false if the file ends too soon.
  [[nodiscard]] bool read(Index offset, std::span<std::byte> bytes) const;
  [[nodiscard]] Index size() const;
  void resize(Index bytes);
  /// A network file system may say only now that it is full.
  void close();

 private:
  [[noreturn]] void fail(int cause) const;

  std::string name_;
  Use use_;
  int descriptor_ = -1;
};

/// Makes `bytes` the whole of the file at `path`, which messages call `name`. Throws Error.
void write_file(const std::string& path, const std::string& name, std::span<const std::byte> bytes);

inline void write_file(const std::string& path, const std::string& name, std::string_view text) {
  write_file(path, name, std::as_bytes(std::span(text)));
}

}  // namespace subpix::io

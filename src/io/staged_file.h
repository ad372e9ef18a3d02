// An output that takes its name only once it is complete.
#pragma once

#include <cstdint>
#include <string>

namespace subpix::io {

class StagedFile {
 public:
  /// A Zarr is a folder, and replaces only another Zarr.
  enum class Kind : std::uint8_t { file, zarr };

  /// Creates an empty file under a temporary name beside `path`. Throws InputError if that fails, or if
  /// `path` exists and `overwrite` is false.
  StagedFile(std::string path, bool overwrite, Kind kind = Kind::file);

  /// Removes the temporary file unless it was committed.
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& temporary_path() const { return temporary_path_; }

  /// Renames the temporary file, so readers see the earlier file or the new one and never a part.
  void commit();

 private:
  void require_replaceable() const;

  std::string path_;
  std::string temporary_path_;
  bool overwrite_;
  Kind kind_;
  bool committed_ = false;
};

}  // namespace subpix::io

// An output that takes its name only once it is complete.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <string_view>
#include "subpix/io/output.h"
#include "subpix/io/work_folder.h"

namespace subpix::io {

class StagedFile {
 public:
  /// A Zarr is a folder, and replaces only another Zarr.
  enum class Kind : std::uint8_t { file, zarr };

  /// Takes a place in the output's work folder, or in one of its own. Throws InputError if that fails, or if
  /// the output exists and `overwrite` is false.
  StagedFile(const Output& output, bool overwrite, Kind kind = Kind::file);

  /// Announces a header or the like, with this suffix on both of the file's names. An .aux.xml needs no
  /// announcing. Throws InputError if its name is taken and may not be replaced.
  void add_sidecar(const std::string& suffix);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// This path is absolute. Nothing is there yet, unless a run is being resumed.
  [[nodiscard]] const std::string& temporary_path() const { return temporary_path_; }
  [[nodiscard]] WorkFolder& folder() const { return *folder_; }

  /// Makes `bytes` the whole of the temporary file.
  void write(std::string_view bytes) const;

  /// Flushes and renames the temporary file, so readers see the earlier file or the new one and never a part.
  void commit();

  /// Throws InputError if something has this name that may not be replaced.
  static void require_replaceable(const std::string& path, bool overwrite, Kind kind);

 private:
  std::string path_;
  bool overwrite_;
  Kind kind_;
  std::shared_ptr<WorkFolder> folder_;
  std::string temporary_path_;
  std::vector<std::string> suffixes_;
};

}  // namespace subpix::io

// Where a result goes: to a file, or to the caller's memory. Link subpix::io.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "subpix/image.h"

namespace subpix::io {

struct FieldFile;
struct ImageHeader;
class WorkFolder;

/// Takes results in place of files. It is called on the thread that makes and commits the writers.
class ResultStore {
 public:
  virtual ~ResultStore() = default;

  /// Returns room for each band of an image.
  [[nodiscard]] virtual std::vector<OutputView> place(const std::string& name, const ImageHeader& header) = 0;
  virtual void keep(const std::string& name, FieldFile field) = 0;
};

struct Output {
  Output() = default;
  Output(std::string file, ResultStore* in_memory = nullptr) : name(std::move(file)), store(in_memory) {}
  Output(const char* file) : name(file) {}

  [[nodiscard]] bool empty() const { return name.empty(); }
  /// Returns the name of the file, or nothing if the result goes to a store.
  [[nodiscard]] std::string path() const { return store != nullptr ? "" : name; }

  std::string name;
  ResultStore* store = nullptr;  ///< If set, it takes the result, and no file is written.
  /// The work folder of this output, or null if the caller holds none. A resumable one keeps finished blocks.
  std::shared_ptr<WorkFolder> folder{};
};

/// Returns the files that describe what has this name now, such as its mask or world file. They go when an
/// output takes the name, since they would pass for that output's.
[[nodiscard]] std::vector<std::string> stale_sidecars(const std::string& path);

/// Flushes each finished file or folder to the disk, renames it from the first name to the second, and
/// removes the stale sidecars of that name. A power cut thus leaves a name whole or absent. Throws Error.
void move_into_place(const std::vector<std::pair<std::string, std::string>>& moves);

}  // namespace subpix::io

// Many files that appear in a folder together, or not at all.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace subpix::workflow {

class StagedFolder {
 public:
  /// Makes `folder` if need be, and a temporary one within it. Throws InputError if that fails, or if one of
  /// `names` is taken and may not be replaced.
  StagedFolder(std::filesystem::path folder, std::vector<std::string> names, bool overwrite);
  /// Removes the temporary folder, and `folder` too if it was made here and is still empty.
  ~StagedFolder();
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;

  [[nodiscard]] std::string temporary_path(const std::string& name) const { return temporary_ / name; }

  /// Moves the files into place, in the order of their names.
  void commit() const;

 private:
  void require_replaceable() const;

  std::filesystem::path folder_;
  std::filesystem::path temporary_;
  std::vector<std::string> names_;
  bool overwrite_;
  bool made_folder_ = false;
};

}  // namespace subpix::workflow

#include "workflow/run/staged_folder.h"

#include <fmt/format.h>

#include <random>
#include <system_error>
#include <utility>

#include "subpix/error.h"
#include "subpix/io/output.h"
#include "workflow/run/protection.h"

namespace subpix::workflow {

namespace fs = std::filesystem;

StagedFolder::StagedFolder(fs::path folder, std::vector<std::string> names, bool overwrite)
    : folder_(std::move(folder)),
      temporary_(folder_ / fmt::format("{:08x}.partial", std::random_device()())),
      names_(std::move(names)),
      overwrite_(overwrite) {
  if (folder_.empty()) throw InputError("the folder has no name");
  require_replaceable();
  std::error_code error;
  made_folder_ = fs::create_directory(folder_, error);
  if (!error) fs::create_directory(temporary_, error);
  if (error)
    throw InputError(
        fmt::format("{}: not a folder that can be written: {}", folder_.string(), error.message()));
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  fs::remove_all(temporary_, ignored);
  if (made_folder_) fs::remove(folder_, ignored);
}

void StagedFolder::commit() const {
  require_replaceable();  // Another run may have finished in the meantime.
  std::vector<std::pair<std::string, std::string>> moves;
  moves.reserve(names_.size());
  for (const std::string& name : names_) moves.emplace_back(temporary_ / name, folder_ / name);
  io::move_into_place(moves);
}

void StagedFolder::require_replaceable() const {
  for (const std::string& name : names_) {
    const std::string path = folder_ / name;
    if (std::error_code absent; fs::exists(path, absent) && !fs::is_regular_file(path, absent))
      throw InputError(path + ": exists and is not a regular file");
    check_outputs({path}, overwrite_);
  }
}

}  // namespace subpix::workflow

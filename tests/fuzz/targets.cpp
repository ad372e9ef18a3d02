#include "fuzz/targets.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "subpix/error.h"

namespace subpix::fuzz {
namespace {

namespace fs = std::filesystem;

struct Folder {
  Folder() { promise(mkdtemp(path.data()) != nullptr, "a scratch folder can be made"); }
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string path = fs::temp_directory_path() / "subpix-fuzz-XXXXXX";
};

}  // namespace

std::string run(std::string_view target, std::string_view input) try {
  static const std::map<std::string_view, void (*)(std::string_view)> kTargets = {
      {"annotation", annotation}, {"chunks", chunks}, {"lists", lists}, {"ome", ome},
      {"patterns", patterns},     {"values", values}};
  kTargets.at(target)(input);
  return "";
} catch (const InputError& error) {
  return error.what();
}

const std::string& scratch() {
  static const Folder kFolder;
  return kFolder.path;
}

std::string save(const std::string& name, std::string_view bytes) {
  const fs::path path = fs::path(scratch()) / name;
  fs::create_directories(path.parent_path());
  fs::remove(path);  // Truncating would make ext4 wait for the disk.
  promise(static_cast<bool>(std::ofstream(path, std::ios::binary) << bytes), "a scratch file can be written");
  return path;
}

void promise(bool kept, const char* what) {
  if (!kept) throw std::logic_error(std::string("it is not so that ") + what);
}

}  // namespace subpix::fuzz

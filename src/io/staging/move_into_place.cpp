// Gives finished outputs their names, durably.
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>
#include <tuple>

#include "subpix/error.h"
#include "subpix/io/output.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& name, const std::error_code& cause) {
  throw Error(name + ": cannot be written: " + cause.message());
}

/// Calls `act` with a descriptor of the file or folder, and gives the cause if it fails.
template <class Act>
std::error_code with_descriptor(const fs::path& path, Act act) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int cause = descriptor < 0 || act(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  // Some file systems have nothing to flush, or cannot flush a folder.
  return {cause == EINVAL || cause == ENOTSUP || cause == ENOSYS ? 0 : cause, std::generic_category()};
}

/// Calls `visit` for the path, and for all within it if it is a folder.
template <class Visit>
void for_all_in(const fs::path& path, Visit visit) {
  if (fs::is_directory(path)) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) visit(entry.path());
  }
  visit(path);
}

void rename_over(const std::string& from, const std::string& to) {
  std::error_code error;
  std::error_code ignored;
  // One folder cannot be renamed over another, so the earlier one steps aside until the new one is in place.
  const std::string earlier = from + ".old";
  const bool steps_aside = fs::is_directory(from, ignored) && fs::exists(to, ignored);
  if (steps_aside) fs::rename(to, earlier, error);
  if (!error) fs::rename(from, to, error);
  if (!error) return;
  if (steps_aside) fs::rename(earlier, to, ignored);
  fail(to, error);
}

}  // namespace

void move_into_place(const std::vector<std::pair<std::string, std::string>>& moves) {
  // Many small files reach the disk far sooner if all are under way before the first is awaited.
  for (const auto& move : moves) {
    for_all_in(move.first, [](const fs::path& path) {
      // The flush below reports any failure.
      std::ignore = with_descriptor(
          path, [](int descriptor) { return sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE); });
    });
  }
  std::set<std::string> stale;
  for (const auto& move : moves) {
    for_all_in(move.first, [&](const fs::path& path) {
      if (const std::error_code error = with_descriptor(path, fsync)) fail(move.second, error);
    });
    for (std::string& sidecar : stale_sidecars(move.second)) stale.insert(std::move(sidecar));
  }

  std::set<fs::path> folders;
  for (const auto& [from, to] : moves) {
    rename_over(from, to);
    stale.erase(to);
    folders.insert(fs::absolute(to).parent_path());
  }
  for (const std::string& sidecar : stale) {
    if (std::error_code error; !fs::remove(sidecar, error) && error)
      throw Error(fmt::format("{}: describes the file that was replaced, and cannot be removed: {}", sidecar,
                              error.message()));
  }
  for (const fs::path& folder : folders) {
    // A folder may allow writing but not reading.
    if (const std::error_code error = with_descriptor(folder, fsync);
        error && error != std::errc::permission_denied)
      fail(folder, error);
  }
}

}  // namespace subpix::io

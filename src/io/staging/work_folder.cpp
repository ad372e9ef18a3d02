#include "subpix/io/work_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <random>

#include "io/staging/journal_file.h"
#include "io/staging/output_names.h"
#include "io/staging/run_manifest.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kManifest = "/run.json";
constexpr const char* kLock = "lock";
constexpr const char* kJournal = ".journal";
constexpr double kSecondsWorthKeeping = 60;

}  // namespace

/// The lock on a work folder, which the kernel releases however the process ends.
class WorkFolder::Lock {
 public:
  Lock(const std::string& folder, const std::string& output) {
    const auto fail = [&](const std::string& cause) { throw InputError(output + ": " + cause); };
    const bool made = mkdir(folder.c_str(), 0777) == 0;
    // A link is refused, since whatever the folder holds is removed.
    if (!made && errno == EEXIST && !fs::is_directory(fs::symlink_status(folder)))
      fail(folder + " is in the way");
    if (made || errno == EEXIST)
      descriptor_ = open((folder + "/" + kLock).c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor_ < 0) {
      const std::string cause = "cannot be created: " + std::generic_category().message(errno);
      if (errno == ENOSPC || errno == EDQUOT) throw Error(output + ": " + cause);
      fail(cause);
    }
    // Some cluster file systems have no locks. There each run's token keeps it from taking another's file.
    const bool held = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (struct stat status{}; held || (fstat(descriptor_, &status) == 0 && status.st_nlink == 0)) {
      close(descriptor_);
      fail("another run is writing it");
    }
  }
  ~Lock() { close(descriptor_); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  int descriptor_ = -1;
};

WorkFolder::WorkFolder(const std::string& output) : output_(output), token_(std::random_device()()) {
  if (output.empty()) throw InputError("the output has no name");
  path_ = fs::absolute(without_slash(output) + kWorkFolderSuffix);
  lock_ = std::make_unique<Lock>(path_, output);
}

WorkFolder::WorkFolder(const std::string& output, bool overwrite) : WorkFolder(output) {
  start_afresh(overwrite);
}

WorkFolder::WorkFolder(const std::string& output, bool overwrite, const RunDescription& run, bool resume)
    : WorkFolder(output) {
  manifest_ = std::make_unique<RunManifest>(run, token_);
  if (resume && holds_work()) {
    const RunManifest earlier = RunManifest::read(path_ + kManifest, output);
    if (const std::string change = manifest_->change_since(earlier); !change.empty())
      throw InputError(fmt::format("{}: cannot be resumed: {}", output, change));
    token_ = earlier.token;
    resumed_ = true;
    return;
  }
  start_afresh(overwrite || resume);
  manifest_->write(path_ + kManifest, output);
}

WorkFolder::~WorkFolder() {
  journals_.clear();
  if (holds_work()) return;
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  // NFS keeps a file that is open, under another name, and so keeps the folder.
  lock_.reset();
  fs::remove(path_, ignored);
}

void WorkFolder::start_afresh(bool overwrite) {
  if (!overwrite && seconds_of_work() > kSecondsWorthKeeping) {
    throw InputError(output_ +
                     ": an earlier run left it unfinished; `resume` goes on, and `overwrite` starts again");
  }
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, error)) {
    if (entry.path().filename() != kLock && !error) fs::remove_all(entry, error);
  }
  if (error) throw InputError(fmt::format("{}: cannot be cleared: {}", path_, error.message()));
}

double WorkFolder::seconds_of_work() const {
  double seconds = -1;
  std::error_code error;
  const fs::file_time_type begun = fs::last_write_time(path_ + kManifest, error);
  if (error) return seconds;
  for (fs::directory_iterator entry(path_, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().extension() != kJournal || entry->file_size(error) == 0) continue;
    seconds = std::max(
        {seconds, 0.0, std::chrono::duration<double>(entry->last_write_time(error) - begun).count()});
  }
  return seconds;
}

bool WorkFolder::holds_work() const {
  return !finished_ && seconds_of_work() >= 0;
}

std::string WorkFolder::file(const std::string& name) const {
  return fmt::format("{}/{:08x}-{}", path_, token_, name);
}

Journal* WorkFolder::journal(const std::string& name) {
  if (!manifest_) return nullptr;
  std::unique_ptr<Journal>& journal = journals_[name];
  if (!journal) journal = std::make_unique<JournalFile>(file(name + kJournal), output_);
  return journal.get();
}

std::vector<std::string> WorkFolder::changed_inputs() const {
  return manifest_ ? manifest_->changed_inputs() : std::vector<std::string>{};
}

}  // namespace subpix::io

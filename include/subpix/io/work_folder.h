// Where an output lies until it is complete. Link subpix::io.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "subpix/journal.h"

namespace subpix::io {

/// All that decides a run's result.
struct RunDescription {
  std::map<std::string, std::string> options;
  std::vector<std::string> inputs;  ///< Files, which are known by their size and their time of change.
};

struct RunManifest;

/// The folder NAME.subpix-partial beside an output. One run holds it at a time. It is removed with this
/// object, unless it holds work that can be resumed.
class WorkFolder {
 public:
  /// Takes the folder for a run that cannot be resumed. It discards what an earlier run left, but more than a
  /// minute of work only with `overwrite`. Throws InputError otherwise, or if another run holds the folder.
  WorkFolder(const std::string& output, bool overwrite);

  /// Takes the folder for a run that can be resumed. With `resume` it takes up any earlier work, and throws
  /// InputError if that was for another description.
  WorkFolder(const std::string& output, bool overwrite, const RunDescription& run, bool resume);

  ~WorkFolder();
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;

  /// Returns a path in the folder, which is the same after resuming.
  [[nodiscard]] std::string file(const std::string& name) const;

  /// Returns the journal of this name, or null if the run cannot be resumed.
  [[nodiscard]] Journal* journal(const std::string& name);

  /// Whether this run took up an earlier run's work.
  [[nodiscard]] bool resumed() const { return resumed_; }
  [[nodiscard]] bool holds_work() const;

  /// Returns the inputs that are no longer as they were when the run began.
  [[nodiscard]] std::vector<std::string> changed_inputs() const;

  /// Says that the work is no longer needed.
  void finish() { finished_ = true; }

 private:
  class Lock;

  explicit WorkFolder(const std::string& output);
  void start_afresh(bool overwrite);
  /// Returns the time from the manifest's writing to the latest record, or a negative number if there is no
  /// record.
  [[nodiscard]] double seconds_of_work() const;

  std::string output_;
  std::string path_;
  std::unique_ptr<Lock> lock_;
  std::unique_ptr<RunManifest> manifest_;
  unsigned token_;
  std::map<std::string, std::unique_ptr<Journal>> journals_;
  bool resumed_ = false;
  bool finished_ = false;
};

}  // namespace subpix::io

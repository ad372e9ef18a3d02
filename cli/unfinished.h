// --resume, and the work folder that makes it possible.
#pragma once

#include "command.h"
#include "subpix/io/raster.h"
#include "subpix/io/work_folder.h"

namespace subpix::cli {

void declare_resume(Flags& flags, bool& resume);

/// A command's work, which outlives it if it fails. Results or inputs in memory leave nothing to resume.
class Unfinished {
 public:
  Unfinished(const Common& common, bool resume, io::Output output, const std::vector<io::Frame>& inputs);
  ~Unfinished();
  Unfinished(const Unfinished&) = delete;
  Unfinished& operator=(const Unfinished&) = delete;

  /// For the writer.
  [[nodiscard]] const io::Output& output() const { return output_; }
  /// May be null.
  [[nodiscard]] Journal* journal(const std::string& name) const;

  /// After the outputs have taken their names.
  void finish(Summary& summary) const;
  /// For a failure that would only recur.
  void discard() const;

 private:
  const Common& common_;
  io::Output output_;
};

}  // namespace subpix::cli

// A report's files, which take their names only when both are complete.
#pragma once

#include <optional>
#include <string>

#include "io/staging/staged_file.h"
#include "report/report.h"

namespace subpix::report {

class Files {
 public:
  /// An empty name stands for a file that is not wanted. Throws InputError if one cannot be created, or
  /// exists and may not be replaced.
  Files(const std::string& page, const std::string& preview, bool overwrite);

  void write(const Report& report);

 private:
  std::optional<io::StagedFile> page_;
  std::optional<io::StagedFile> preview_;
};

}  // namespace subpix::report

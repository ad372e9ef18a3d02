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

/// Returns one page that needs no other file. The words are plain HTML, so a mail reader that runs no script
/// still shows them.
[[nodiscard]] std::string page(const Report& report);

/// Returns the figures as JSON, which is safe inside a script element.
[[nodiscard]] std::string page_data(const Report& report);

/// Returns the bytes of a PNG of one panel, drawn as the page draws it but with no words.
[[nodiscard]] std::string preview(const Panel& panel);

/// Says what the preview's colours mean, or nothing if they are the image's own.
[[nodiscard]] std::string preview_key(const Panel& panel);

}  // namespace subpix::report

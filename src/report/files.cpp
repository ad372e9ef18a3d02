#include "report/files.h"

#include "io/staging/output_file.h"
#include "report/page.h"
#include "report/preview.h"

namespace subpix::report {
namespace {

void fill(const io::StagedFile& staged, const std::string& bytes) {
  io::OutputFile file(staged.temporary_path(), staged.path());
  file.write(0, std::as_bytes(std::span(bytes)));
  file.close();
}

}  // namespace

Files::Files(const std::string& page, const std::string& preview, bool overwrite) {
  if (!page.empty()) page_.emplace(page, overwrite);
  if (!preview.empty()) preview_.emplace(preview, overwrite);
}

void Files::write(const Report& report) {
  if (page_) fill(*page_, page(report));
  if (preview_) fill(*preview_, preview(report.preview));
  if (page_) page_->commit();
  if (preview_) preview_->commit();
}

}  // namespace subpix::report

#include "report/files.h"

namespace subpix::report {

Files::Files(const std::string& page, const std::string& preview, bool overwrite) {
  if (!page.empty()) page_.emplace(page, overwrite);
  if (!preview.empty()) preview_.emplace(preview, overwrite);
}

void Files::write(const Report& report) {
  if (page_) page_->write(page(report));
  if (preview_) preview_->write(preview(report.preview));
  if (page_) page_->commit();
  if (preview_) preview_->commit();
}

}  // namespace subpix::report

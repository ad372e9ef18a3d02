#include "report/page.h"

namespace subpix::report {

std::string_view page_source() {
  return
#include "page_source.inc"
      ;
}

}  // namespace subpix::report

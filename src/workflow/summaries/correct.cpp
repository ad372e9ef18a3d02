#include "workflow/summaries/correct.h"

#include <fmt/format.h>

#include "workflow/run/figures.h"

namespace subpix::workflow {

std::string correction_headline(const std::string& image, bool sharpened, bool demosaiced) {
  return fmt::format("{} was {}{}{}.", layer_name(image), demosaiced ? "demosaiced" : "",
                     demosaiced && sharpened ? " and " : "",
                     sharpened ? "corrected for its lens's blur" : "");
}

void judge_gaps(report::Verdict& verdict, const std::string& amount, double share) {
  using enum report::Verdict::Level;
  if (share == 0) return;
  verdict.failures.push_back(amount + " of the pixels have no value, since they lie near missing ones.");
  if (share > 0.5) verdict.lower_to(share == 1 ? failed : partial);
}

}  // namespace subpix::workflow

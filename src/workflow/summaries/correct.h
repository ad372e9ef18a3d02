// The verdict on a corrected image.
#pragma once

#include <string>

#include "subpix/report/verdict.h"

namespace subpix::workflow {

[[nodiscard]] std::string correction_headline(const std::string& image, bool sharpened, bool demosaiced);

/// `amount` is the `share` of the image that has no value, in words.
void judge_gaps(report::Verdict& verdict, const std::string& amount, double share);

}  // namespace subpix::workflow

// Tells how an image was resampled.
#pragma once

#include <span>
#include <string>

#include "subpix/io/image_file.h"
#include "subpix/resample.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {

/// Begins a summary with the image that was written.
[[nodiscard]] SummaryDraft summarise_image(const std::string& output, const io::ImageHeader& header);

/// Ends such a summary. There is a result for each band, and the first speaks for the kernel and the carrier.
void add_resampling(SummaryDraft& summary, const io::ImageHeader& header, const ResampleOptions& options,
                    std::span<const ResampleSummary> results, double seconds);

[[nodiscard]] std::string resampling_headline(const std::string& secondary, Size grid);

/// `amount` is the `share` of an aligned image that has no value, in words.
void judge_missing(report::Verdict& verdict, const std::string& amount, double share);

}  // namespace subpix::workflow

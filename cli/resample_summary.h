// Tells how an image was resampled.
#pragma once

#include <span>
#include <string>

#include "subpix/io/image_file.h"
#include "subpix/resample.h"
#include "summary.h"

namespace subpix::cli {

/// Begins a summary with the image that was written.
[[nodiscard]] Summary summarise_image(const std::string& output, const io::ImageHeader& header);

/// Ends it. There is a result for each band, and the first speaks for the kernel and the carrier.
void add_resampling(Summary& summary, const io::ImageHeader& header, const ResampleOptions& options,
                    std::span<const ResampleSummary> results, double seconds);

[[nodiscard]] std::string resampling_headline(const std::string& secondary, Size grid);

/// `amount` is the `share` of an aligned image that has no value, in words.
void judge_missing(report::Verdict& verdict, const std::string& amount, double share);

}  // namespace subpix::cli

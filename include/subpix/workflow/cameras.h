// Measures disparity between cameras, or corrects one camera's image. Link subpix::workflow.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "subpix/correct.h"
#include "subpix/disparity.h"
#include "subpix/workflow/schema.h"

namespace subpix::workflow {

/// How to read a camera's image.
struct ShotOptions {
  std::optional<Bayer>
      bayer;  ///< If set, the image is a raw mosaic that begins with these colours. A DNG says so itself.
  ImageOptions image;
};

struct DisparityRequest : Request {
  std::vector<io::Input> images;  ///< From 2 to 16 images of one size. Of two, the first is the left one.
  ShotOptions shot;
  /// A name that ends in .pfm gives the disparity of each pixel, and one in .ply a point for each.
  io::Output output;
  io::Output fused;     ///< If set, it receives the aligned views, merged into one image.
  io::Output surfaces;  ///< If set, it receives each tile's correlation surfaces.
  ReportNames report;

  DisparityOptions options;
  std::string rig;          ///< A JSON file with each camera's offset. Two images need none.
  std::string calibration;  ///< Middlebury's calib.txt or OpenCV's YAML, in place of a rig.
  io::Input psf;            ///< Point-spread functions for each camera that has none in the rig.
  io::Input initial;        ///< A map to refine, in place of matching the pixels.
  /// The factor from that map's values to pixels. By default it is the file's own scale.
  std::optional<double> initial_scale;
};

struct CorrectRequest : Request {
  io::Input image;
  ShotOptions shot;
  io::Output output;
  ReportNames report;
  io::Input psf;           ///< Without point-spread functions, a raw mosaic is only demosaiced.
  CorrectOptions options;  ///< The workflow sets its point-spread functions from `psf`.
};

[[nodiscard]] Schema declare(DisparityRequest& request);
[[nodiscard]] Schema declare(CorrectRequest& request);

SummaryOf<DisparitySummary> run(const DisparityRequest& request, const Observer& observer = {});
SummaryOf<CorrectSummary> run(const CorrectRequest& request, const Observer& observer = {});

}  // namespace subpix::workflow

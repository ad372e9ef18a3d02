// Each job's sections of a report. The first of them also becomes its preview.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "report/sampler.h"
#include "subpix/coregister.h"
#include "subpix/io/field_file.h"
#include "subpix/io/scan_files.h"
#include "subpix/stitch.h"

namespace subpix::report {

/// Sets the scale bar, if the image is on a map.
void add_scale_bar(Report& report, const io::Frame& frame);

/// `meaning` gives the legend's words for each status.
void add_field(Report& report, const io::FieldFile& file, const std::optional<Layer>& reference,
               std::string (*meaning)(Status), Sampler& sampler);

/// Shows what is left of the measured offsets once a model is taken away.
void add_residuals(Report& report, const Field& field, const OffsetSource& model, Size reference,
                   Sampler& sampler);

struct Comparison {
  /// If there is a reference, the other two images are each compared with it.
  std::optional<Layer> reference;
  std::optional<Layer> before;
  Layer after;
  bool same_brightness = false;  ///< Whether one stretch serves both.
};

/// Returns the share of the last image's overview that has no data.
double add_comparison(Report& report, const Comparison& images, Sampler& sampler);

/// Adds nothing, and returns nothing, unless there are three complex images that overlap.
std::optional<Coherence> add_coherence(Report& report, const Comparison& images, Sampler& sampler);

/// Measures how well each image correlates with the reference, in patches at full resolution. Returns nothing
/// unless there are three images that overlap.
[[nodiscard]] std::optional<Coherence> correlations(const Comparison& images, Sampler& sampler);

/// `channel` is the one that was registered. Positions from elsewhere are best shown `by_residual`.
void add_scan(Report& report, const io::ScanFiles& scan, const TileReader& channel,
              const StitchResult& result, bool by_residual, Sampler& sampler);

/// Shows a mosaic's file, which does not record its seams.
void add_mosaic(Report& report, const std::string& path, Sampler& sampler);

/// `bands` are those of the result: disparity, confidence, and perhaps depth. A cell is `step` pixels on a
/// side.
void add_disparity(Report& report, std::span<const ImageSource* const> bands, int step,
                   const std::optional<Layer>& view, Sampler& sampler);

}  // namespace subpix::report

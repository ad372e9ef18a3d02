// Figures that both a job and `subpix report` draw, from the images as workflows open them.
#pragma once

#include <optional>

#include "report/figures.h"
#include "subpix/memory.h"
#include "workflow/inputs/inputs.h"
#include "workflow/run/provenance.h"

namespace subpix::workflow {

/// Returns a file's name without its folder.
[[nodiscard]] std::string layer_name(const std::string& path);

/// With `colour`, the first three bands are shown as red, green and blue. Otherwise `band` is shown, counting
/// from 1.
[[nodiscard]] report::Layer layer_of(const std::string& name, std::vector<const ImageSource*> bands,
                                     bool colour, int band = 1);
[[nodiscard]] bool in_colour(const io::ImageHeader& header);

/// An input that is open for a figure. It may be missing, since a report can do without any input.
class ShownImage {
 public:
  ShownImage() = default;
  ShownImage(const io::Input& input, const ImageOptions& options);

  [[nodiscard]] const io::Frame* frame() const { return opened_ ? &opened_->frame() : nullptr; }
  [[nodiscard]] std::optional<report::Layer> layer() const;

 private:
  std::unique_ptr<io::Raster> opened_;
  std::unique_ptr<Picture> picture_;
};

/// Returns how to read a field's reference, so that it compares with this band of the secondary.
[[nodiscard]] ImageOptions reference_options(const RecordedSettings& field, std::optional<int> band);

[[nodiscard]] inline std::string title_of(const ImagePair& pair) {
  return layer_name(pair.reference.name) + " and " + layer_name(pair.secondary.name);
}

[[nodiscard]] inline ShownImage shown_reference(const ImagePair& pair) {
  return {pair.reference, pair.reference_only.over(pair.both)};
}

/// Sets aside what a report needs to hold a field of so many windows. Throws TooLittleMemory.
void reserve_report(MemoryBudget& budget, Size windows, bool derived_bands);

void draw_field(report::Report& report, const io::FieldFile& file, const ShownImage& reference,
                report::Sampler& sampler);

struct AlignmentImages {
  const ShownImage& reference;
  const ShownImage& secondary;
  report::Layer result;
  const io::Frame& grid;   ///< The grid that the result lies on.
  bool fitted = false;     ///< Whether a model's residuals vouch for the alignment.
  bool by_pixels = false;  ///< Whether the secondary is shown as it is, wherever its georeferencing puts it.
};

/// Returns the share of the result that has no data, as its overview shows.
double draw_alignment(report::Report& report, const AlignmentImages& images, report::Sampler& sampler);

}  // namespace subpix::workflow

// Figures that both a job and `subpix report` draw, from the images as commands open them.
#pragma once

#include <optional>

#include "picture.h"
#include "provenance.h"
#include "report/figures.h"

namespace subpix::cli {

/// A file's name without its folder.
[[nodiscard]] std::string layer_name(const std::string& path);

/// Three bands are shown in colour if they are called so. Otherwise the first is shown, or `band`, from 1.
[[nodiscard]] report::Layer layer_of(const std::string& name, std::vector<const ImageSource*> bands,
                                     bool colour, int band = 1);
[[nodiscard]] bool in_colour(const io::ImageHeader& header);

/// An input, open for a figure. It may be missing, since a report needs none.
class Shown {
 public:
  Shown() = default;
  Shown(const io::Input& input, const ImageFlags& flags);

  [[nodiscard]] const io::Frame* frame() const { return opened_ ? &opened_->frame() : nullptr; }
  [[nodiscard]] std::optional<report::Layer> layer() const;

 private:
  std::unique_ptr<io::Raster> opened_;
  std::unique_ptr<Picture> picture_;
};

/// How to read a field's reference, so that it compares with this band of the secondary.
[[nodiscard]] ImageFlags reference_flags(const Recorded& field, std::optional<int> band);

[[nodiscard]] inline std::string title_of(const PairFlags& pair) {
  return layer_name(pair.reference.name) + " and " + layer_name(pair.secondary.name);
}

[[nodiscard]] inline Shown shown_reference(const PairFlags& pair) {
  return {pair.reference, pair.reference_only.over(pair.both)};
}

/// What is left once a report holds a field of so many windows. Throws TooLittleMemory.
Execution besides_report(const Execution& execution, Size windows, bool derived_bands);

void draw_field(report::Report& report, const io::FieldFile& file, const Shown& reference,
                report::Sampler& sampler);

struct Alignment {
  const Shown& reference;
  const Shown& secondary;
  report::Layer result;
  const io::Frame& grid;  ///< The result's.
  bool fitted = false;    ///< Whether a model's residuals vouch for it.
};

/// Returns the share of the result that has no data, as its overview shows.
double draw_alignment(report::Report& report, const Alignment& images, report::Sampler& sampler);

}  // namespace subpix::cli

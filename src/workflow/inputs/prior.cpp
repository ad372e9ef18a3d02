// Turns a prior into motion, which leaves out whatever georeferencing puts between the two images.
#include <cmath>
#include <utility>

#include "io/field/offset_sources.h"
#include "workflow/inputs/inputs.h"

namespace subpix::workflow {
namespace {

bool both_on_maps(const OpenedPair& pair) {
  return pair.reference->frame().on_map() && pair.secondary->frame().on_map();
}

Point middle_of(const OpenedPair& pair) {
  const Size size = pair.reference->info().size;
  return {(size.rows - 1) / 2.0, (size.cols - 1) / 2.0};
}

/// Returns the offset from pixel to pixel that a regridding takes out at a position of the reference.
Offset offset_taken_out(const io::Regridding& regridding, Point at) {
  const Point found = regridding.locate(at);
  return {found.row - at.row, found.col - at.col};
}

/// Returns the pair's regridding if the two grids are so alike that their own pixels could be matched, and
/// otherwise null. Between other grids a prior can only be motion.
const io::Regridding* slight_regridding(const OpenedPair& pair) {
  constexpr double kMostStretch = 0.1;
  const io::Regridding* regridding = pair.relation.regridding.get();
  if (regridding == nullptr) return nullptr;
  const Point middle = middle_of(pair);
  const Offset here = offset_taken_out(*regridding, middle);
  for (const Point next : {Point{middle.row + 1, middle.col}, Point{middle.row, middle.col + 1}}) {
    const Offset there = offset_taken_out(*regridding, next);
    if (!(std::hypot(there.down - here.down, there.across - here.across) < kMostStretch)) return nullptr;
  }
  return regridding;
}

/// A prior less a shift, and less what any regridding takes out.
class ReducedPrior final : public OffsetSource {
 public:
  ReducedPrior(std::unique_ptr<OffsetSource> prior, Offset shift, const io::Regridding* regridding)
      : prior_(std::move(prior)), shift_(shift), regridding_(regridding) {}

  void sample(Point first, double spacing, std::span<Offset> out) const override {
    prior_->sample(first, spacing, out);
    for (Index k = 0; k < std::ssize(out); ++k) {
      const Offset part = regridding_ != nullptr
                              ? offset_taken_out(*regridding_, {first.row, first.col + k * spacing})
                              : shift_;
      out[k] = {out[k].down - part.down, out[k].across - part.across};
    }
  }

 private:
  std::unique_ptr<OffsetSource> prior_;
  Offset shift_;
  const io::Regridding* regridding_;
};

}  // namespace

Offset prior_motion(Offset prior, const OpenedPair& pair) {
  // Zero is the default, which expects no motion.
  if (prior == Offset{} || both_on_maps(pair)) return prior;
  const io::Regridding* regridding = slight_regridding(pair);
  const Offset part =
      regridding != nullptr ? offset_taken_out(*regridding, middle_of(pair)) : pair.relation.shift;
  return {prior.down - part.down, prior.across - part.across};
}

std::unique_ptr<OffsetSource> open_prior(const io::Input& input, const OpenedPair& pair) {
  std::unique_ptr<OffsetSource> prior = io::open_offsets(input, pair.reference->info().size);
  const io::FieldHeader field = io::offsets_header(input).value_or(io::FieldHeader{});
  const std::string paired_by = note_of(field, kPairedByNote);
  const bool by_places = !paired_by.empty() && paired_by != kPairedByPixels;
  const Offset left_out{field.origin_shift.down - field.stable_shift.down,
                        field.origin_shift.across - field.stable_shift.across};
  const GridRelation& relation = pair.relation;
  if (by_places || left_out != Offset{} || !note_of(field, kSecondaryGridNote).empty()) {
    // The field holds motion. Its own origin shift serves if nothing places this pair.
    const bool unplaced = relation.paired_by.empty() && !relation.regridding && !both_on_maps(pair);
    if (relation.paired_by != kPairedByPixels && !(by_places && unplaced)) return prior;
    return std::make_unique<ReducedPrior>(std::move(prior), Offset{-left_out.down, -left_out.across},
                                          nullptr);
  }
  if (both_on_maps(pair) && paired_by != kPairedByPixels) return prior;
  return std::make_unique<ReducedPrior>(std::move(prior), relation.shift, slight_regridding(pair));
}

}  // namespace subpix::workflow

// Fits a model to each burst of a pair, since the offset down steps at every seam.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bursts/pairing.h"
#include "subpix/coregister.h"

namespace subpix {

class BurstModels {
 public:
  /// `windows` gives the size of window for each value of Match::window, and `down` the expected offset that
  /// the bursts were paired by. Throws NoAlignment if no burst has a model.
  BurstModels(const Field& field, Size reference, bursts::SwathPair swaths, double down,
              const ModelOptions& options, std::span<const Size> windows, const Progress& progress);

  /// Shifts each burst down so as to close what spectral diversity found in the overlaps. A burst moves alone
  /// as far as its own model's error allows, and all may move together.
  void correct(std::span<const BurstOverlap> overlaps);

  /// The offsets of all bursts on one lattice. They are NaN in a burst that is not aligned.
  [[nodiscard]] Field lattice() const;
  /// The lattice, with the figures of all bursts' models taken together.
  [[nodiscard]] Model combined() const;
  [[nodiscard]] std::vector<AlignedBurst> bursts() const;

 private:
  /// The offsets of a burst that has a model, on lattices laid from its first pixel.
  struct Surfaces {
    Field down;
    Field across;
  };

  void fit(std::size_t k, const Field& field, const ModelOptions& options, std::span<const Size> windows,
           const Progress& progress);
  void infer_from_neighbours();
  /// The offset down that the timing of the bursts alone gives, apart from a constant.
  [[nodiscard]] std::optional<double> timing_offset(std::size_t k) const;
  [[nodiscard]] Offset at(std::size_t k, Point p) const;

  Size reference_;
  bursts::SwathPair swaths_;
  std::vector<AlignedBurst> bursts_;
  std::vector<Surfaces> surfaces_;
  std::vector<std::size_t> lenders_;  ///< For each burst, the one whose surfaces serve it.
};

}  // namespace subpix

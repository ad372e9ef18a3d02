// Finds where each tile of a scan lies. See docs/stitching.md.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "subpix/cluster.h"
#include "subpix/execution.h"
#include "subpix/scan.h"
#include "subpix/seam.h"

namespace subpix {

/// The most pixels on a side of a tile that is to be registered. Kernels count a tile's pixels in 32 bits.
inline constexpr Index kMaxTileSide = 32768;

/// Nothing here need be set. What is set is a hint: matches that are strong win over it.
struct StitchOptions {
  /// The overlap of neighbours in a grid, in percent of the tile. By default it is learnt from a sample of
  /// pairs.
  std::optional<double> overlap_down{};
  std::optional<double> overlap_across{};
  /// How far from its expected place a tile is sought first, in pixels. By default this is learnt too.
  std::optional<double> search{};
  /// How far the stage may miss, in pixels, which bounds the second search on weak seams.
  std::optional<double> repeatability{};
  /// The side, in pixels, of the bins on which tiles are registered. With 0 the job tries 1, and then larger
  /// bins if the tiles are too blurred or noisy for that.
  int bin = 0;
};

/// How the layout's axes lie in the images.
struct Orientation {
  bool swapped = false;       ///< The layout's rows, or its y, run across the images.
  bool flipped_down = false;  ///< The layout's axis that runs down the images runs backward.
  bool flipped_across = false;

  friend bool operator==(const Orientation&, const Orientation&) = default;
};

/// The stage, as the measured seams show it. Axes are the images'. What they cannot show is NaN.
struct StageModel {
  Orientation orientation;
  Offset overlap;  ///< The median overlap of neighbours down and of those across, in percent of the tile.
  Offset repeatability;  ///< The standard deviation of a step about the model's, in pixels.
  Offset backlash;       ///< The gap between passes made in opposite directions, in pixels.
  double angle = 0;      ///< The degrees by which the stage's axes are turned clockwise in the images.
  double scale = 0;      ///< The pixels moved for each one that the stage positions state.
  /// Some neighbours' overlap was neither given nor seen in any seam, so their steps are a guess.
  bool guessed = false;
};

struct StitchSummary {
  std::array<Index, 4> seams{};  ///< The number of seams that have each status.
  /// The number of sets of tiles that matched seams join. Only the stage model says how one lies against
  /// another.
  Index groups = 0;
  Index unmatched_tiles = 0;  ///< The number of tiles with no matched seam.
  /// The RMS and the largest length of the matched seams' residuals, in pixels. Both are NaN if those seams
  /// close no loop, since nothing then checks them.
  double rms_residual = 0;
  double max_residual = 0;
  double threshold = 0;  ///< The significance that a match had to pass, learnt from pairs that cannot match.
  int bin = 1;
  bool hot_pixels = false;  ///< Hot pixels were replaced by their neighbours' median, for registration only.
  bool padding = false;     ///< Tiles had a rim of one value or of missing pixels, which was left out.
  /// The number of inferred seams that match equally well in several places. Their tiles lie at the likeliest
  /// of those, which may be whole periods from the true one.
  Index repeating_seams = 0;
  /// The number of matched seams that lie far from what stage positions say, where no other seam can check
  /// them.
  Index unconfirmed_seams = 0;

  Device device;  ///< The device that ran the job, which is never `automatic`.
  int threads = 0;
  double seconds = 0;  ///< The time of the whole run, start-up included.
  /// The part of it spent on searching pairs of tiles, with the reading that this needs.
  double pair_seconds = 0;
  double start_up_seconds = 0;  ///< The part spent on starting the GPU, which a process pays once.

  [[nodiscard]] Index count(SeamStatus status) const { return seams.at(static_cast<std::size_t>(status)); }
};

struct StitchResult {
  /// Each tile's top-left pixel in the mosaic. The smallest row and the smallest column are 0.
  std::vector<Point> positions;
  std::vector<Seam> seams;
  StageModel stage;
  StitchSummary summary;
};

/// How a layout lies in the images, as a few pairs of tiles show it.
struct SurveyResult {
  Orientation orientation;  ///< This is the layout's own, unless enough pairs agree on another.
  /// The pixels moved for each one that the stage positions state, or NaN if no pair showed it.
  double scale = 0;
};

/// Registers any number of scans. Buffers are allocated by the first run and kept. A plan runs one scan at a
/// time; separate plans may run at once.
class StitchPlan {
 public:
  /// Throws OptionError if an option is out of range or the device does not exist.
  explicit StitchPlan(const StitchOptions& options = {}, const Execution& execution = {});
  ~StitchPlan();
  StitchPlan(StitchPlan&&) noexcept;
  StitchPlan& operator=(StitchPlan&&) noexcept;

  /// Tiles are real, in host or device memory or in files. A scan in which nothing matches is no error: its
  /// seams are inferred. Throws InputError if two tiles share a cell. A cluster makes the searches, but for
  /// rounds too small to share.
  [[nodiscard]] StitchResult run(std::span<const Tile> tiles, const TileReader& reader,
                                 const Progress& progress = {}, Cluster* cluster = nullptr);

  /// Searches only a few pairs, which is enough to tell whether stage positions are mirrored or out of scale.
  [[nodiscard]] SurveyResult survey(std::span<const Tile> tiles, const TileReader& reader,
                                    const Progress& progress = {});

  /// Does the part of another plan's run that its cluster was asked for.
  [[nodiscard]] std::string answer(std::string_view request, std::span<const Tile> tiles,
                                   const TileReader& reader, const Progress& progress = {});

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace subpix

// Makes the cameras' pictures fit to be compared pixel by pixel.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "core/watch.h"
#include "disparity/dense/picture.h"
#include "subpix/disparity.h"

namespace subpix::disparity {

struct PictureLevels {
  float middle = 0;
  float spread = 0;   ///< From the darkest hundredth to the brightest.
  float texture = 0;  ///< The mean difference of neighbours, less the greatest hundredth.
};

/// The levels of the four pixels of a mosaic's 2x2, row by row.
using MosaicLevels = std::array<PictureLevels, 4>;

/// Returns red, green and blue mixed 1:2:1, or the shot's one band as it is.
[[nodiscard]] dense::Picture read_luminance(const Shot& shot, const Rect& area);

/// A shot's luminance, with lone pixels mended as it is read. It serves an image that is too large to hold,
/// and judges that by a sample.
class MendedLuminance final : public ImageSource {
 public:
  /// The shot's bands must outlive this object.
  explicit MendedLuminance(Shot shot);

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  void read(const Rect& area, void* out, Index row_bytes) const override;
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return shot_.bands[0]->rows_at_once(); }

  /// Returns the whole picture, `factor` times smaller, which is a power of 2. What was found goes to
  /// `survey`.
  [[nodiscard]] dense::Picture reduced(int factor, SceneSurvey& survey, Watch& watch) const;

 private:
  struct Piece;

  /// Returns at least this area, and counts the hot pixels within `counted`.
  [[nodiscard]] Piece piece(const Rect& area, const Rect& counted) const;

  Shot shot_;
  ImageInfo info_;
  std::optional<MosaicLevels> mosaic_;
  float limit_ = 0;   ///< How far a lone pixel lies from its neighbours.
  bool rare_ = true;  ///< Whether lone pixels are too few to be the texture.
};

/// Hides blank margins, mends lone pixels that are hot, dead or missing, turns a raw mosaic into luminance,
/// and brings every picture to the contrast of a photograph in 256 grey levels. `mosaics` says which are
/// known to be raw. What was found goes to `survey`.
void condition(std::span<dense::Picture> pictures, const std::vector<bool>& mosaics, SceneSurvey& survey);

/// Returns conditioned pictures at half their size, with no less contrast.
[[nodiscard]] std::vector<dense::Picture> at_half_size(std::span<const dense::Picture> pictures);

/// Whether the finest detail of two pictures agrees in places where their coarser detail does not.
[[nodiscard]] bool share_fixed_pattern(const dense::Picture& first, const dense::Picture& second);

}  // namespace subpix::disparity

// Reads a shot as the one band that is matched.
#pragma once

#include <optional>

#include "core/watch.h"
#include "disparity/conditioning/mending.h"
#include "lapped/session.h"
#include "subpix/disparity.h"

namespace subpix::disparity {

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
  [[nodiscard]] const ImageView* view() const override { return on_gpu_ ? &*on_gpu_ : nullptr; }
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return shot_.bands[0]->rows_at_once(); }

  /// Returns the whole picture, `factor` times smaller, which is a power of 2. Its hot pixels are
  /// counted in `survey`.
  [[nodiscard]] dense::Picture reduced(int factor, SceneSurvey& survey, Watch& watch) const;
  /// Does the same on the workspace's GPU, which then keeps the luminance, in its buffer of this number.
  [[nodiscard]] dense::Picture reduced_on_gpu(lapped::Workspace& workspace, int device, int number,
                                              int factor, SceneSurvey& survey);

  /// Whether the shot is a raw mosaic, even if it was not given as one.
  [[nodiscard]] bool mosaic() const { return mending_.mosaic; }
  /// Gives up the patches by which the shot was judged, which lie one below the other.
  [[nodiscard]] dense::Picture take_sample() { return std::move(sample_); }

 private:
  struct Piece;

  /// Returns at least this area, and counts the hot pixels within `counted`.
  [[nodiscard]] Piece piece(const Rect& area, const Rect& counted) const;

  Shot shot_;
  ImageInfo info_;
  dense::Picture sample_;
  Mending mending_;
  std::optional<ImageView> on_gpu_;
};

}  // namespace subpix::disparity

// The cameras' pictures, made ready for matching, and what a first look at them has shown.
#pragma once

#include "disparity/dense/matcher.h"
#include "disparity/survey/rectification.h"

namespace subpix::disparity {

/// A frame of more pixels than this is large, and may hold no more detail than it would at half the size.
inline constexpr Index kLargeFrame = Index{1} << 21;

/// Returns the camera in whose view the pixels are matched. It is the nearest to the viewpoint, and of
/// several such the one that misses the fewest pixels, if `pictures` are given.
[[nodiscard]] int reference_camera(std::span<const Camera> cameras,
                                   std::span<const dense::Picture> pictures = {});

class Scene {
 public:
  /// Takes conditioned pictures, one for each camera. It rectifies them, matches them at a reduced size, and
  /// lines up a pair's rows. Throws OptionError if the pictures contradict the rig.
  Scene(lapped::Workspace& workspace, Device device, std::span<const Camera> cameras,
        std::vector<dense::Picture> pictures, const DisparityOptions& options, SceneSurvey& survey);

  [[nodiscard]] const Rectification& frame() const { return frame_; }
  /// Each camera's picture on that frame.
  [[nodiscard]] const std::vector<dense::Picture>& pictures() const { return pictures_; }
  /// A map's value for a disparity of 1.
  [[nodiscard]] double unit() const { return unit_; }

  struct Map {
    dense::Picture values;
    /// For filling, the values together with those that are likely but not sure. Otherwise it is empty.
    dense::Picture guesses{};
    Index ambiguous = 0;  ///< The number of pixels that have no value because a pattern repeats.
    int coarseness = 1;   ///< How many times smaller the pictures were matched, for the sake of a wide range.
    Index blank = 0;   ///< About the number of pixels that have no value because they lie in a blank region.
    double share = 0;  ///< The share of the pixels that matched, counting those of blank regions.
  };

  /// Matches every pixel of the frame, as seen from the viewpoint, and advances the watch by `work`. It
  /// searches the range of the options, and whatever the first look found beyond it.
  [[nodiscard]] Map match(Index work);

 private:
  /// The pictures at ever smaller sizes, and the map that was made from the last of them.
  struct Glance {
    std::vector<std::vector<dense::Picture>> halved;
    Map map;
  };

  [[nodiscard]] std::vector<dense::View> views_of(const std::vector<dense::Picture>& pictures) const;
  [[nodiscard]] Map match_views(std::span<const dense::View> views, const dense::Search& search,
                                Index work = 0) const;
  [[nodiscard]] const std::vector<dense::Picture>& smallest(const Glance& first) const;
  [[nodiscard]] Glance glance() const;
  void check_signs(const std::vector<dense::Picture>& pictures) const;
  /// Returns how many pixels too low a pair's second picture lies, if that is too many for the first look.
  [[nodiscard]] double search_rows(const Glance& first) const;
  /// `unrectified` is the second camera's own picture, if that is not the one on the frame.
  void align(Glance& first, dense::Picture unrectified);
  void choose_range(const Glance& first);

  lapped::Workspace& workspace_;
  Device device_;
  const DisparityOptions& options_;
  SceneSurvey& survey_;
  int reference_;
  Rectification frame_;
  double unit_ = 0;
  double seen_ = 0;      ///< The share of its pixels that the first look matched.
  Index ambiguous_ = 0;  ///< The pixels of the frame in which the first look found a pattern to repeat.
  std::vector<dense::Picture> pictures_;
};

}  // namespace subpix::disparity

// Pictures of images that may be far larger than memory.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/watch.h"
#include "report/pixels/levels.h"
#include "report/report.h"
#include "subpix/image.h"

namespace subpix::report {

/// An image as a figure shows it.
struct Layer {
  [[nodiscard]] Size size() const { return bands.front()->info().size; }
  [[nodiscard]] bool complex() const { return is_complex(bands.front()->info().type); }

  std::string name;
  std::vector<const ImageSource*> bands;  ///< There is one band, or red, green and blue.
  Point origin{};                         ///< Where its first pixel lies in the figure.
};

/// Reads on the CPU, within the execution's threads and memory. Its calls throw Cancelled if asked to stop.
class Sampler {
 public:
  Sampler(const Execution& execution, Progress progress);

  /// Returns `wanted`, or fewer if memory is short.
  [[nodiscard]] Index affordable_pixels(Index wanted) const;
  [[nodiscard]] const Execution& execution() const { return execution_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }

  /// Returns the means of bins over the part of a layer that `area` of the figure covers, which may be none.
  /// Large bins are judged by a few of their rows. A complex image gives the root of its amplitude.
  [[nodiscard]] Levels sample(const Layer& layer, const Rect& area, Index bin);
  /// Samples the area in at most this many pixels.
  [[nodiscard]] Levels overview(const Layer& layer, const Rect& area, Index pixels);

  /// A backdrop is grey, since colours beneath a map would change its own.
  [[nodiscard]] PictureRef backdrop(const Layer& layer, const Rect& area, Index pixels);

  /// Calls `work` for blocks that cover `cells`, each of which spans `pixels` of the sources. They run side
  /// by side, unless a source must be read from the top down.
  void for_blocks(Size cells, Size pixels, const std::vector<const ImageSource*>& sources,
                  const std::function<void(const Rect&)>& work);

 private:
  Execution execution_;
  Progress progress_;
  Watch watch_;
};

}  // namespace subpix::report

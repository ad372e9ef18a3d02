#include "disparity/conditioning/conditioning.h"

#include <algorithm>

#include "core/parallel.h"
#include "disparity/conditioning/blocks.h"
#include "disparity/conditioning/lone_pixels.h"
#include "disparity/conditioning/margins.h"
#include "disparity/conditioning/mosaic.h"

namespace subpix::disparity {
namespace {

using dense::Picture;

/// Returns the mean difference of neighbours that the pictures are to have.
float wanted_texture(const PictureLevels& levels) {
  // Photographs span about 200 levels, with 3 to 9 between neighbours. The bounds serve pictures that are all
  // noise, and those in which a few things are far brighter than the rest.
  return levels.spread > 0 ? std::clamp(200 * levels.texture / levels.spread, 2.0F, 9.0F) : 2;
}

void rescale(Picture& picture, float middle, float gain) {
  parallel_for(picture.size().rows, [&](Index row) {
    for (float& value : std::span(picture.row(row), picture.size().cols)) value = gain * (value - middle);
  });
  picture.extend();
}

}  // namespace

void condition(std::span<Picture> pictures, const std::vector<bool>& mosaics, SceneSurvey& survey) {
  std::vector<SceneSurvey> found(pictures.size());
  std::vector<PictureLevels> levels(pictures.size());
  parallel_each(std::ssize(pictures), [&](Index i) {
    Picture& picture = pictures[i];
    found[i].margin_pixels = hide_margins(picture);
    picture.extend();
    found[i].mosaic = !mosaics[i] && looks_like_mosaic(picture);
    const bool mosaic = mosaics[i] || found[i].mosaic;
    const Index gap = mosaic ? 2 : 1;
    const LonePixels lone(picture, gap, lone_limit(picture, gap));
    const Index hot = lone.hot(whole(picture.size()));
    const bool rare = are_rare(hot, picture.size());
    found[i].hot_pixels = rare ? hot : 0;
    lone.mend(rare);
    if (mosaic) picture = mosaic_luminance(picture, balance_of(picture));
    levels[i] = levels_of(picture, 1);
  });
  const float texture =
      wanted_texture(std::ranges::max(levels, {}, [](const PictureLevels& own) { return own.texture > 0; }));
  parallel_each(std::ssize(pictures), [&](Index i) {
    rescale(pictures[i], levels[i].middle, levels[i].texture > 0 ? texture / levels[i].texture : 0);
  });
  if (const float blocking = measure_blocking(pictures); blocking > 0) {
    for (Picture& picture : pictures) picture = deblocked(picture, blocking);
    survey.blocking = blocking;
  }
  for (const SceneSurvey& own : found) {
    survey.margin_pixels += own.margin_pixels;
    survey.hot_pixels += own.hot_pixels;
    survey.mosaic = survey.mosaic || own.mosaic;
  }
}

std::vector<Picture> at_half_size(std::span<const Picture> pictures) {
  std::vector<Picture> halves(pictures.size());
  parallel_each(std::ssize(pictures), [&](Index i) { halves[i] = pictures[i].halved(); });
  // A photograph gains contrast between neighbours, but a fine or noisy picture loses most of it.
  if (const float gain = texture_of(pictures.front()) / texture_of(halves.front());
      gain > 1 && gain < kInfinity)
    parallel_each(std::ssize(halves), [&](Index i) { rescale(halves[i], 0, gain); });
  return halves;
}

}  // namespace subpix::disparity

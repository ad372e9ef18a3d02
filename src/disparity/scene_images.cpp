#include "disparity/scene_images.h"

#include <algorithm>

#include "core/parallel.h"
#include "disparity/conditioning/blocks.h"
#include "disparity/conditioning/conditioning.h"
#include "disparity/dense/matcher.h"
#include "disparity/pixels.h"
#include "disparity/survey/scene.h"
#include "lapped/overlap_adder.h"

namespace subpix::disparity {
namespace {

/// Adds a share of the rows that it is given to a picture.
class AddingSink final : public ImageSink {
 public:
  AddingSink(dense::Picture& picture, float share) : picture_(picture), share_(share) {}

  void write(Index first_row, Index rows, const void* samples) override {
    const auto* in = static_cast<const float*>(samples);
    for (Index row = first_row; row < first_row + rows; ++row) {
      for (float& sum : std::span(picture_.row(row), picture_.size().cols)) sum += share_ * *in++;
    }
  }

 private:
  dense::Picture& picture_;
  float share_;
};

}  // namespace

int reduce_to_fit(Workspace& workspace, Size frame, std::span<const Camera> cameras) {
  constexpr Index kSlight = Index{8} << 20;       // This much is lost among what the program itself takes.
  constexpr Index kStreaming = Index{192} << 20;  // Larger strips would gain little.
  // Halving sharp pictures makes two or three times as many tiles wrong, and leaves them without their
  // kernels. An array of mosaics loses less, since their luminance is smooth, and saves much time.
  const bool keep_whole = cameras.size() == 2 || !cameras.front().shot.bayer || has_kernels(cameras);
  const Index most_held = Index{keep_whole ? 512 : 192} << 20;
  const auto held = [&](int factor) {
    return dense::bytes_held(dense::reduced(frame, factor), std::ssize(cameras));
  };
  const bool large = frame.area() > kLargeFrame;
  int factor = large && !keep_whole ? 2 : 1;
  while (held(factor) > std::clamp(workspace.memory / 4 * 3, kSlight, most_held)) factor *= 2;
  workspace.memory = std::max(workspace.memory - held(factor), workspace.memory / 3);
  if (large || factor > 1) workspace.memory = std::min(workspace.memory, kStreaming);
  return factor;
}

bool has_kernels(std::span<const Camera> cameras) {
  return std::ranges::any_of(
      cameras, [](const Camera& camera) { return !camera.psfs.empty() || camera.shot.kernels; });
}

SceneImages::SceneImages(Workspace& workspace, Device device, std::span<const Camera> cameras, int factor,
                         Watch& watch)
    : workspace_(workspace),
      device_(device),
      factor_(factor),
      watch_(watch),
      size_(cameras.front().shot.bands.front()->info().size),
      tiles_(tile_grid(size_)),
      scaled_(cameras.begin(), cameras.end()),
      reduced_(scaled_) {
  for (Camera& camera : scaled_) {
    for (const ImageSource*& band : camera.shot.bands)
      band = &bands_.emplace_back(*band, bands_.empty() ? nullptr : &bands_.front()).image();
  }
  for (Camera& camera : reduced_) {
    if (factor > 1) reduce(camera);
  }
}

void SceneImages::reduce(Camera& camera) {
  camera.offset = {camera.offset.down / factor_, camera.offset.across / factor_};
  if (camera.centres.empty()) return;
  std::vector<Point>& centres = centres_.emplace_back(tile_centres(dense::reduced(size_, factor_)));
  for (Point& centre : centres) {
    const Point place = dense::rescaled(centre, factor_);
    const Pixel tile{std::min(static_cast<Index>(place.row) / kTileStride, tiles_.rows - 1),
                     std::min(static_cast<Index>(place.col) / kTileStride, tiles_.cols - 1)};
    const Point given = camera.centres[tile.row * tiles_.cols + tile.col];
    const Point plain = cell_centre(tile, kTileStride);
    centre = {centre.row + (given.row - plain.row) / factor_, centre.col + (given.col - plain.col) / factor_};
  }
  camera.centres = centres;
}

std::vector<dense::Picture> SceneImages::pictures(SceneSurvey& survey) {
  return factor_ > 1 ? reduced_pictures(survey) : whole_pictures(survey);
}

std::vector<dense::Picture> SceneImages::reduced_pictures(SceneSurvey& survey) {
  constexpr Index kOtherPlanes =
      8;  // A GPU also holds one shot as it is stored and as floats, and its halves.
  const Index count = std::ssize(scaled_);
  const bool on_gpu =
      device_.kind == Device::Kind::cuda &&
      (count + kOtherPlanes) * size_.area() * Index{sizeof(float)} <= workspace_.device_memory() / 4;
  mended_.resize(count);
  parallel_each(count, [&](Index i) { mended_[i] = std::make_unique<MendedLuminance>(scaled_[i].shot); });
  std::vector<dense::Picture> pictures(count);
  for (int i = 0; i < count; ++i) {
    watch_.advance(0);
    pictures[i] = on_gpu ? mended_[i]->reduced_on_gpu(workspace_, device_.index, i, factor_, survey)
                         : mended_[i]->reduced(factor_, survey, watch_);
    survey.mosaic = survey.mosaic || (mended_[i]->mosaic() && !scaled_[i].shot.bayer);
  }
  // What is lone in these pictures is the scene's own, so only their margins are reported.
  SceneSurvey found;
  condition(pictures, std::vector<bool>(pictures.size()), found);
  survey.margin_pixels = found.margin_pixels;
  if (std::ranges::any_of(mended_, &MendedLuminance::mosaic)) return pictures;
  // Blocks show clearly only at the full size, though they still mislead at a reduced one.
  std::vector<dense::Picture> samples(count);
  std::ranges::transform(mended_, samples.begin(), &MendedLuminance::take_sample);
  condition(samples, std::vector<bool>(count), found);
  survey.blocking = found.blocking;
  for (dense::Picture& picture : pictures) {
    if (found.blocking > 0) picture = deblocked(picture, static_cast<float>(found.blocking / factor_));
  }
  return pictures;
}

std::vector<dense::Picture> SceneImages::whole_pictures(SceneSurvey& survey) {
  const std::vector<Camera>& cameras = scaled_;
  std::vector<dense::Picture> pictures(cameras.size());
  std::vector<bool> mosaics(cameras.size());
  if (has_kernels(cameras)) {
    CameraArray array(workspace_, cameras, {}, tiles_, watch_);
    for (int i = 0; i < std::ssize(cameras); ++i) {
      const int colours = cameras[i].shot.colours();
      pictures[i] = dense::Picture(size_);
      AddingSink green(pictures[i], colours == 1 ? 1 : share_of(kGreen));
      AddingSink other(pictures[i], share_of(0));
      const std::vector<ImageSink*> sinks =
          colours == 1 ? std::vector<ImageSink*>{&green} : std::vector<ImageSink*>{&other, &green, &other};
      render_shot(array.loaded, i, sinks, nullptr);
    }
  } else {
    parallel_each(std::ssize(cameras),
                  [&](Index i) { pictures[i] = read_luminance(cameras[i].shot, whole(size_)); });
    for (std::size_t i = 0; i < cameras.size(); ++i) mosaics[i] = cameras[i].shot.bayer.has_value();
  }
  watch_.advance(0);
  condition(pictures, mosaics, survey);
  return pictures;
}

}  // namespace subpix::disparity

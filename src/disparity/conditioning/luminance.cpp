#include "disparity/conditioning/luminance.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "core/parallel.h"
#include "disparity/conditioning/lone_pixels.h"
#include "dsp/cpu/decode.h"

namespace subpix::disparity {
namespace {

using dense::Picture;

/// Returns patches from all over a shot, one below the other. Each begins at the corner of a JPEG block, and
/// so of a mosaic.
Picture sample_of(const Shot& shot) {
  constexpr Index kPatches = 32;
  constexpr Index kScatter = 13;  // This shares no factor with the count, so each patch gets its own columns.
  const Size size = shot.bands.front()->info().size;
  const Size patch{std::clamp<Index>(round_down(size.rows, 2), 1, 32), std::min<Index>(size.cols, 256)};
  Picture sample({kPatches * patch.rows, patch.cols});
  parallel_each(kPatches, [&](Index k) {
    const auto place = [](Index number, Index room) { return round_down(number * room / (kPatches - 1), 8); };
    const Picture own = read_luminance(
        shot, {place(k, size.rows - patch.rows), place(k * kScatter % kPatches, size.cols - patch.cols),
               patch.rows, patch.cols});
    for (Index row = 0; row < patch.rows; ++row)
      std::copy_n(own.row(row), patch.cols, sample.row(k * patch.rows + row));
  });
  sample.extend();
  return sample;
}

/// A large image is mended in pieces of this size, which fit a core's cache.
constexpr Size kPiece{128, 1024};

}  // namespace

Picture read_luminance(const Shot& shot, const Rect& area) {
  constexpr Index kBandPixels = Index{1} << 16;
  const Index rows = std::min(ceil_div(kBandPixels, area.cols), area.rows);
  Picture picture(area.size());
  const Plane<float> mixed{picture.row(0), picture.plane().pitch, area};
  parallel_runs(ceil_div(area.rows, rows), [&](Index first, Index end) {
    Buffer<std::uint8_t> scratch;
    Buffer<float> colour;
    for (Index band = first; band < end; ++band) {
      const Rect part = overlap({area.row + band * rows, area.col, rows, area.cols}, area);
      if (shot.bands.size() == 1) {
        dsp::cpu::decode_area(*shot.bands[0], part, mixed, {}, scratch);
        continue;
      }
      const Plane<float> own{colour.reserve(rows * mixed.pitch), mixed.pitch, part};
      for (std::size_t k = 0; k < 3; ++k) {
        dsp::cpu::decode_area(*shot.bands[k], part, own, {}, scratch);
        const float share = k == 1 ? 0.5F : 0.25F;
        for (Index row = part.row; row < part.end_row(); ++row) {
          std::transform(own.at(row, part.col), own.at(row, part.end_col()), mixed.at(row, part.col),
                         mixed.at(row, part.col),
                         [share](float value, float sum) { return sum + share * value; });
        }
      }
    }
  });
  return picture;
}

struct MendedLuminance::Piece {
  Rect area;
  Picture picture;
  Index hot = 0;

  [[nodiscard]] const float* at(Index row, Index col) const {
    return picture.row(row - area.row) + col - area.col;
  }
};

MendedLuminance::MendedLuminance(Shot shot)
    : shot_(std::move(shot)),
      info_{shot_.bands.front()->info().size, SampleType::float32, {}},
      sample_(sample_of(shot_)) {
  mending_.mosaic = shot_.bayer || looks_like_mosaic(sample_);
  const Index gap = mending_.mosaic ? 2 : 1;
  mending_.limit = lone_limit(sample_, gap);
  mending_.hot_too =
      are_rare(LonePixels(sample_, gap, mending_.limit).hot(whole(sample_.size())), sample_.size());
  if (mending_.mosaic) mending_.balance = balance_of(sample_);
}

MendedLuminance::Piece MendedLuminance::piece(const Rect& area, const Rect& counted) const {
  constexpr Index kReach = 3;  // Mending a mosaic reaches two pixels, and mixing its colours one more.
  const Rect wide = overlap(grown(area, kReach, kReach), whole(info_.size));
  Piece own{between(round_down(wide.row, 2), round_down(wide.col, 2), wide.end_row(), wide.end_col()), {}};
  own.picture = read_luminance(shot_, own.area);
  own.picture.extend();
  const LonePixels lone(own.picture, mending_.mosaic ? 2 : 1, mending_.limit);
  lone.mend(mending_.hot_too);
  if (mending_.hot_too) own.hot = lone.hot(moved(counted, -own.area.row, -own.area.col));
  if (mending_.mosaic) own.picture = mosaic_luminance(own.picture, mending_.balance);
  return own;
}

void MendedLuminance::read(const Rect& area, void* out, Index row_bytes) const {
  for (Index top = area.row; top < area.end_row(); top += kPiece.rows) {
    for (Index left = area.col; left < area.end_col(); left += kPiece.cols) {
      const Rect part = overlap({top, left, kPiece.rows, kPiece.cols}, area);
      const Piece own = piece(part, {});
      for (Index row = top; row < part.end_row(); ++row) {
        std::memcpy(
            static_cast<char*>(out) + (row - area.row) * row_bytes + (left - area.col) * sizeof(float),
            own.at(row, left), part.cols * sizeof(float));
      }
    }
  }
}

Picture MendedLuminance::reduced(int factor, SceneSurvey& survey, Watch& watch) const {
  const Rect image = whole(info_.size);
  const Size step{round_up(kPiece.rows, factor), round_up(kPiece.cols, factor)};
  Picture result(dense::reduced(info_.size, factor));
  std::atomic<Index> hot = 0;
  parallel_each(ceil_div(image.rows, step.rows), [&](Index band) {
    for (Index left = 0; left < image.cols; left += step.cols) {
      watch.advance(0);
      const Rect part = overlap({band * step.rows, left, step.rows, step.cols}, image);
      // All the halvings together reach less than one reduced pixel beyond the part.
      const Rect wide = overlap(grown(part, factor, factor), image);
      const Piece own = piece(wide, part);
      hot += own.hot;
      Picture small(wide.size());
      for (Index row = 0; row < wide.rows; ++row)
        std::copy_n(own.at(wide.row + row, wide.col), wide.cols, small.row(row));
      small.extend();
      for (int done = 1; done < factor; done *= 2) small = small.halved();
      for (Index row = part.row; row < part.end_row(); row += factor) {
        std::copy_n(small.row((row - wide.row) / factor) + (left - wide.col) / factor,
                    ceil_div(part.cols, factor), result.row(row / factor) + left / factor);
      }
    }
  });
  survey.hot_pixels += hot;
  return result;
}

Picture MendedLuminance::reduced_on_gpu(lapped::Workspace& workspace, int device, int number, int factor,
                                        SceneSurvey& survey) {
  using lapped::Purpose;
  constexpr Index kFloat = sizeof(float);
  const auto plane = [&](Purpose purpose, int slot, Size size) {
    return Plane<float>{workspace.reserve<float>(purpose, size.area(), slot), size.cols, whole(size)};
  };
  const CudaMender mender{device, workspace.backend->stream()};
  unsigned long long hot = 0;
  unsigned long long* counter = workspace.upload(Purpose::output, &hot, 1);
  Plane<float> picture = plane(Purpose::mended, number, info_.size);
  mender.mend(workspace.backend->fetch(shot_.bands, whole(info_.size)), mending_,
              plane(Purpose::halved, 0, info_.size), picture, counter);
  on_gpu_.emplace(picture.data, info_.size, Memory::device);
  for (int done = 1, slot = 0; done < factor; done *= 2, slot = 1 - slot) {
    const Plane<float> half = plane(Purpose::halved, slot, dense::reduced(picture.area.size(), 2));
    mender.halve(std::exchange(picture, half), half);
  }
  Picture result(picture.area.size());
  workspace.backend->copy(result.row(0), kFloat * result.plane().pitch, picture.data, kFloat * picture.pitch,
                          kFloat * picture.area.cols, picture.area.rows);
  workspace.copy(&hot, counter, 1);
  survey.hot_pixels += static_cast<Index>(hot);
  return result;
}

}  // namespace subpix::disparity

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/rect.h"
#include "core/samples.h"
#include "dsp/fill.h"
#include "resample/regrid/sources.h"

namespace subpix::resample {
namespace {

/// Counts the equal samples along one line, and marks those in long runs.
template <class Sample>
void mark_runs(const Sample* samples, char* marks, Index count, Index stride, Sample fill) {
  for (Index k = 0, run = 0; k < count; ++k) {
    run = samples[k * stride] == fill ? run + 1 : 0;
    if (run > dsp::kMinFillRun) marks[k * stride] = 1;
    for (Index back = 0; run == dsp::kMinFillRun && back < run; ++back) marks[(k - back) * stride] = 1;
  }
}

template <class Sample>
class WithoutFill final : public ImageSource {
 public:
  WithoutFill(const ImageSource& image, Sample fill)
      : image_(image), fill_(fill), info_{image.info().size, resampled_type(image.info().type), {}} {}

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  [[nodiscard]] std::optional<Index> rows_at_once() const override { return image_.rows_at_once(); }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    const Rect around = overlap(grown(area, dsp::kMinFillRun - 1, dsp::kMinFillRun - 1), whole(info_.size));
    std::vector<Sample> samples(around.area());
    image_.read(around, samples.data(), around.cols * Index{sizeof(Sample)});
    std::vector<char> marks(samples.size());
    if (std::ranges::find(samples, fill_) != samples.end()) {
      for (Index y = 0; y < around.rows; ++y)
        mark_runs(&samples[y * around.cols], &marks[y * around.cols], around.cols, 1, fill_);
      for (Index x = 0; x < around.cols; ++x)
        mark_runs(&samples[x], &marks[x], around.rows, around.cols, fill_);
    }
    const Real no_data = no_data_of<Real>(image_.info());
    std::vector<decltype(decode(fill_, no_data))> row(area.cols);
    for (Index y = 0; y < area.rows; ++y) {
      const Index first = (area.row + y - around.row) * around.cols + area.col - around.col;
      for (Index x = 0; x < area.cols; ++x) {
        row[x] = decode(samples[first + x], no_data);
        if (marks[first + x] == 0) continue;
        if constexpr (kIsComplex<Sample>) {
          row[x] = {kNan, kNan};
        } else {
          row[x] = kNan;
        }
      }
      std::memcpy(static_cast<std::byte*>(out) + y * row_bytes, row.data(), row.size() * sizeof(row[0]));
    }
  }

 private:
  using Real = std::conditional_t<std::is_same_v<Sample, double> || std::is_same_v<Sample, Complex<double>>,
                                  double, float>;

  const ImageSource& image_;
  Sample fill_;
  ImageInfo info_;
};

}  // namespace

std::unique_ptr<ImageSource> without_fill(const ImageSource& image) {
  constexpr Index kSide = dsp::kMinFillRun;
  const ImageInfo& info = image.info();
  if (std::min(info.size.rows, info.size.cols) < 2 * kSide) return nullptr;
  return with_sample_type(info.type, [&]<class Sample>(Sample /*type*/) -> std::unique_ptr<ImageSource> {
    std::vector<Sample> corner(kSide * kSide);
    for (const Index row : {Index{0}, info.size.rows - kSide}) {
      for (const Index col : {Index{0}, info.size.cols - kSide}) {
        image.read({row, col, kSide, kSide}, corner.data(), kSide * Index{sizeof(Sample)});
        const auto value = decode(corner.front(), no_data_of<double>(info));
        // A sample that is missing already equals nothing once it is decoded.
        if (std::ranges::all_of(corner,
                                [&](Sample one) { return decode(one, no_data_of<double>(info)) == value; }))
          return std::make_unique<WithoutFill<Sample>>(image, corner.front());
      }
    }
    return nullptr;
  });
}

}  // namespace subpix::resample

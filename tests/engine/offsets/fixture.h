// What the offsets tests share.
#pragma once

#include <algorithm>
#include <cmath>

#include "engine/backends.h"
#include "subpix/offsets.h"
#include "support/images.h"

namespace subpix::test {

inline constexpr Offset kShift{3.3, -2.6};

inline SceneOptions speckle(Size size = {400, 400}, double coherence = 0.9, Offset shift = kShift) {
  return {.size = size, .coherence = coherence, .shift = shift};
}

inline SceneOptions texture(Size size = {400, 400}, double coherence = 0.98, Offset shift = kShift) {
  return {.size = size, .pattern = Pattern::texture, .coherence = coherence, .shift = shift};
}

/// Rigid windows, matched by their amplitudes, each on its own and with no filter.
inline OffsetsOptions grid_of(Size window, Size search, Size step) {
  OffsetsOptions options;
  options.window = window;
  options.search = search;
  options.step = step;
  options.passes = 1;
  options.method = Method::amplitude;
  options.prefilters = {};
  options.constant_run = 32;
  options.outlier_threshold = 0;
  return options;
}

inline OffsetsOptions grid_of(Index window, Index search, Index step) {
  return grid_of({window, window}, {search, search}, {step, step});
}

inline OffsetsOptions plain() {
  return grid_of(64, 20, 32);
}

/// The larger of the two axes' errors; NaN if the window has no offset.
inline double miss(const Match& match, Offset truth) {
  return std::max(std::abs(match.down - truth.down), std::abs(match.across - truth.across));
}

inline double share(const Field& field, Status status) {
  return static_cast<double>(std::ranges::count(field.matches, status, &Match::status)) /
         static_cast<double>(field.matches.size());
}

/// The RMS error of the measured windows, on one axis.
inline double rms_error(const Field& field, Offset truth) {
  double squares = 0;
  double count = 0;
  for (const Match& match : field.matches) {
    if (match.status != Status::measured) continue;
    squares += std::pow(match.down - truth.down, 2) + std::pow(match.across - truth.across, 2);
    count += 2;
  }
  return std::sqrt(squares / count);
}

/// Calls visit(match, the window's pixels).
template <class Visit>
void each_window(const Field& field, Visit visit) {
  for (Index k = 0; k < field.grid.count.area(); ++k) {
    const Pixel corner = field.grid.corner(k / field.grid.count.cols, k % field.grid.count.cols);
    SCOPED_TRACE(testing::Message() << "the window at " << corner.row << "," << corner.col);
    visit(field.matches[k], Rect{corner.row, corner.col, field.grid.window.rows, field.grid.window.cols});
  }
}

/// Expects the same statuses, offsets within `pixels`, and the other values to match.
inline void expect_same(const Field& found, const Field& expected, double pixels) {
  ASSERT_EQ(found.grid, expected.grid);
  const Match* next = expected.matches.data();
  each_window(found, [&](const Match& a, const Rect& /*window*/) {
    const Match& b = *next++;
    ASSERT_EQ(to_string(a.status), to_string(b.status));
    if (b.status != Status::measured) return;
    const double variance = std::sqrt(b.var_down * b.var_across);
    EXPECT_LE(miss(a, {b.down, b.across}), pixels);
    EXPECT_NEAR(a.peak, b.peak, pixels);
    EXPECT_NEAR(a.snr, b.snr, 10 * pixels * b.snr);
    EXPECT_NEAR(a.var_down, b.var_down, 50 * pixels * variance);
    EXPECT_NEAR(a.var_across, b.var_across, 50 * pixels * variance);
    EXPECT_NEAR(a.covariance, b.covariance, 50 * pixels * variance);
  });
}

class OffsetsTest : public BackendTest {
 protected:
  static Field measure(const ImageSource& reference, const ImageSource& secondary,
                       const OffsetsOptions& options = plain(), const OffsetsExtras& extras = {}) {
    return OffsetsPlan(reference.info().size, options, execution()).run(reference, secondary, extras).field;
  }

  template <class T>
  static Field measure(const Pair<T>& pair, const OffsetsOptions& options = plain(),
                       const OffsetsExtras& extras = {}) {
    return measure(pair.reference.view(), pair.secondary.view(), options, extras);
  }

  static Field measure(const SceneOptions& scene, const OffsetsOptions& options = plain()) {
    return scene.pattern == Pattern::speckle ? measure(Pair<Complex64>(scene), options)
                                             : measure(Pair<float>(scene), options);
  }
};

/// Offsets given by a function of position.
template <class Function>
class OffsetsOf final : public OffsetSource {
 public:
  explicit OffsetsOf(Function function) : function_(function) {}
  void sample(Point first, double spacing, std::span<Offset> out) const override {
    for (std::size_t k = 0; k < out.size(); ++k)
      out[k] = function_(Point{first.row, first.col + spacing * static_cast<double>(k)});
  }

 private:
  Function function_;
};

}  // namespace subpix::test

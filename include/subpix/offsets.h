// Dense offsets by zero-mean normalised cross-correlation. See docs/offsets.md.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "subpix/cluster.h"
#include "subpix/execution.h"
#include "subpix/field.h"
#include "subpix/geometry.h"
#include "subpix/image.h"
#include "subpix/journal.h"

namespace subpix {

/// How the whole-pixel search is computed. The results agree to rounding; only the speed differs.
enum class Correlator : std::uint8_t { automatic, direct, fft };

/// "auto", "direct" or "fft".
[[nodiscard]] std::string_view to_string(Correlator correlator);

enum class Method : std::uint8_t {
  amplitude,
  /// For complex pairs: refines each match by complex correlation, wherever the pair is coherent there.
  coherent,
};

/// The enumerator's name.
[[nodiscard]] std::string_view to_string(Method method);

/// What is done to both real images before they are matched.
enum class Prefilter : std::uint8_t {
  log,       ///< Evens out bright and dark ground in detected radar images.
  destripe,  ///< Removes what is constant along a row or a column.
  highpass,  ///< Removes the local mean.
  wallis,    ///< Removes the local mean, and divides by the local contrast.
  gradient,  ///< The steepness of the brightness, whichever way it slopes. It must come last.
};

/// The enumerator's name.
[[nodiscard]] std::string_view to_string(Prefilter prefilter);

/// What a match must meet to count as measured. Zero turns a test off.
struct Thresholds {
  /// How far the peak must stand above chance, in standard deviations. Else: no_peak.
  double min_significance = 6;
  /// How far it must stand above the next best peak, likewise. Else: ambiguous.
  double min_margin = 2.5;
  double min_peak = 0;  ///< Else: weak.
  double min_snr = 0;   ///< Else: weak.
  /// The largest standard error on either axis, in pixels. Else: uncertain.
  double max_sigma = 1;

  friend bool operator==(const Thresholds&, const Thresholds&) = default;
};

struct OffsetsOptions {
  /// From 8 to 1024. Larger windows match weaker signal and blur the motion more.
  Size window{64, 64};
  /// The reach to either side of the prior, in pixels.
  Size search{20, 20};
  Size step{32, 32};
  /// The top-left pixel of the first window; by default the reach.
  std::optional<Pixel> start;

  /// The expected offset, on which the search is centred. Results include it.
  Offset prior;
  /// Where the reference's first pixel lies in the secondary when nothing has moved. It centres the search
  /// too, but results leave it out.
  Offset origin_shift;

  Correlator correlator = Correlator::automatic;
  Thresholds thresholds;

  /// This many equal samples in a row or a column are fill, not data; 0 turns the test off. A quarter as
  /// many suffice where they cannot be chance: complex samples, and real ones far from those at both ends.
  Index constant_run = 32;

  /// Rejects offsets that lie further from their neighbours' median than this many times the neighbours'
  /// own scatter; 3 is usual, and 0 turns the filter off.
  double outlier_threshold = 0;
  /// Gives failed windows the median of their neighbours, where enough of those were measured.
  bool fill = false;

  /// Searches again, at half-pixel lags, where whole ones show no convincing peak.
  bool second_search = true;
  /// Finds each window's prior and reach from coarse to fine, in place of `search`. The grid then needs no
  /// margin.
  bool auto_search = false;
  /// More sizes on the same centres, in rising order; on each axis they are odd if `window` is. The
  /// smallest that succeeds gives the result.
  std::vector<Size> larger_windows{};
  /// From 1 to 10. Later passes deform each window as its neighbours' offsets imply, and hold the field in
  /// memory.
  int passes = 1;
  Method method = Method::amplitude;
  std::vector<Prefilter> prefilters{};  ///< Applied in this order.
  Index prefilter_width = 5;            ///< Pixels over which they take local means; odd, from 3 to 127.
  /// Windows down and across, all within the reference; by default as many as their search areas allow.
  std::optional<Size> count{};

  friend bool operator==(const OffsetsOptions&, const OffsetsOptions&) = default;
};

/// Each option's name, spelt as its flag, and its value as the flag takes it.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> settings(const OffsetsOptions& options);

/// What a run may take besides the two images.
struct OffsetsExtras {
  /// On the reference's grid. A window is measured if the mask is non-zero at its centre.
  const ImageSource* mask = nullptr;
  /// A prior for each window, sampled at its centre. Where it is unknown, OffsetsOptions::prior serves.
  const OffsetSource* prior = nullptr;
  Progress progress{};
  /// A reach on each axis for each window, sampled at its centre, and rounded up by at most a quarter. Zero
  /// masks the window. Where it is unknown, OffsetsOptions::search serves.
  const OffsetSource* search = nullptr;
  /// None, or a sink for each of the plan's grids(), which receives what that size of window measured.
  std::span<FieldSink* const> unmerged{};
  /// Matches the windows in this plan's place. Only an automatic search then reads pixels here.
  Cluster* cluster = nullptr;
  /// Records each strip of the grid, and supplies those that an earlier run finished.
  Journal* journal = nullptr;
};

struct OffsetsSummary {
  std::array<Index, kStatusCount> windows{};  ///< How many have each status.
  Index filled = 0;
  Offset median;  ///< Of the measured windows, to 0.001 px; NaN if there are none.
  Device device;  ///< Never automatic.
  int threads = 0;
  Correlator correlator = Correlator::direct;  ///< Never automatic.
  double seconds = 0;                          ///< The whole run, start-up included.
  double start_up_seconds = 0;                 ///< Starting the GPU, which a process pays once.
  Index coherent = 0;                          ///< Windows measured by complex correlation.
  std::vector<Index> by_window;                ///< Windows measured at each size.

  [[nodiscard]] Index count(Status status) const { return windows.at(static_cast<std::size_t>(status)); }
};

struct OffsetsResult {
  Field field;
  OffsetsSummary summary;
};

/// Measures any number of pairs whose reference has one size. Buffers are allocated by the first run and
/// kept. A plan runs one pair at a time; separate plans may run at once.
class OffsetsPlan {
 public:
  /// Throws OptionError if an option is out of range, no window fits, or the device does not exist.
  OffsetsPlan(Size reference, const OffsetsOptions& options, const Execution& execution = {});
  ~OffsetsPlan();
  OffsetsPlan(OffsetsPlan&&) noexcept;
  OffsetsPlan& operator=(OffsetsPlan&&) noexcept;

  [[nodiscard]] const Grid& grid() const;
  /// grid(), then the same centres with each of the larger windows, which may overhang the reference.
  [[nodiscard]] std::span<const Grid> grids() const;

  /// Streams the field to `sink`, so memory does not grow with the scene.
  OffsetsSummary run(const ImageSource& reference, const ImageSource& secondary, FieldSink& sink,
                     const OffsetsExtras& extras = {});

  /// Returns the whole field.
  [[nodiscard]] OffsetsResult run(const ImageSource& reference, const ImageSource& secondary,
                                  const OffsetsExtras& extras = {});

  /// Does the part of another plan's run that its cluster was asked for. Of the extras, it takes the mask and
  /// the progress.
  [[nodiscard]] std::string answer(std::string_view request, const ImageSource& reference,
                                   const ImageSource& secondary, const OffsetsExtras& extras = {});

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace subpix

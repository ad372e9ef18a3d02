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

#include "subpix/bursts/swath.h"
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
  automatic,  ///< `coherent` if both images are complex, and else `amplitude`.
  amplitude,
  /// For complex pairs: refines each match by complex correlation, wherever the pair is coherent there.
  coherent,
};

/// "auto", or the enumerator's name.
[[nodiscard]] std::string_view to_string(Method method);

/// What is done to both real images before they are matched.
enum class Prefilter : std::uint8_t {
  log,        ///< Evens out bright and dark ground in detected radar images.
  destripe,   ///< Removes what is constant along a row or a column.
  highpass,   ///< Removes the local mean.
  wallis,     ///< Removes the local mean, and divides by the local contrast.
  gradient,   ///< The steepness of the brightness, whichever way it slopes. It must come last.
  despike,    ///< Replaces single pixels that stand far from those around them, such as hot ones.
  smooth,     ///< Averages with binomial weights. It removes a colour mosaic, and weakens a sensor's noise.
  automatic,  ///< Whichever of the others suit the pair. It has no effect in a list that names others.
};

/// "auto", or the enumerator's name.
[[nodiscard]] std::string_view to_string(Prefilter prefilter);

/// What a match must meet to count as measured. Zero turns a test off.
struct Thresholds {
  /// How far the peak must stand above chance, in standard deviations. A lower one gets Status::no_peak.
  double min_significance = 6;
  /// How far the peak must stand above the next best, in standard deviations. A closer one gets
  /// Status::ambiguous.
  double min_margin = 2.5;
  double min_peak = 0;  ///< A lower correlation gets Status::weak.
  double min_snr = 0;   ///< A lower SNR gets Status::weak.
  /// The largest standard error on either axis, in pixels, so that three of them stay within one. A larger
  /// error gets Status::uncertain.
  double max_sigma = 0.33;

  friend bool operator==(const Thresholds&, const Thresholds&) = default;
};

/// The value that leaves a number to be chosen from the data, where zero has a meaning of its own.
inline constexpr int kAutomatic = -1;

/// The defaults leave every choice to the run, which looks at the data. Setting an option pins that choice.
struct OffsetsOptions {
  /// The window's size, from 8 to 1024 pixels on each axis. Larger windows match weaker signal and blur the
  /// motion more. Left at zero, the side is 64, and 32 or 128 where that fails.
  Size window{};
  /// The reach to either side of the prior, in pixels. If it is left at zero, the run finds it.
  Size search{};
  Size step{32, 32};
  /// The top-left pixel of the first window. By default it is `search`, so that a whole search area fits.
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
  /// The automatic choice is 32, but spares the values whose areas are shaped like the scene's own.
  Index constant_run = kAutomatic;

  /// Rejects offsets that lie further from their neighbours' median than this many times the neighbours'
  /// own scatter; 3 is usual, and 0 keeps all. The automatic rule rejects those that join up with too few
  /// others, which spares faults and narrow streams.
  double outlier_threshold = kAutomatic;
  /// Gives failed windows the median of their neighbours, where enough of those were measured.
  bool fill = false;

  /// Searches again, at half-pixel lags, where whole ones show no convincing peak.
  bool second_search = true;
  /// Finds each window's prior and reach from coarse to fine before anything else, in place of `search`.
  /// Otherwise a run does so only if a search near the prior loses windows.
  bool auto_search = false;
  /// More sizes of window on the same centres, in rising order; on each axis they are odd if `window` is. The
  /// smallest that succeeds gives the result.
  std::vector<Size> larger_windows{};
  /// The number of passes, from 1 to 10. With 1, windows are rigid and are measured on their own. Each
  /// further pass starts lost and deformed windows from their neighbours. If it is left at zero, passes go on
  /// while some window has a new start to try.
  int passes = 0;
  Method method = Method::automatic;
  /// The filters are applied in this order. An empty list means none.
  std::vector<Prefilter> prefilters{Prefilter::automatic};
  /// The width, in pixels, over which the named prefilters take local means. It is odd, from 3 to 127.
  Index prefilter_width = 5;
  /// The number of windows down and across, all within the reference. By default there are as many as their
  /// search areas allow.
  std::optional<Size> count{};
  /// The taps of Prefilter::smooth on each axis, if it is named. The number is odd, from 3 to 127.
  Index smoothing_width = 3;
  /// Also matches real windows whose contrast is reversed, as between red and infrared.
  bool reversed_contrast = true;
  /// Looks for a pattern that stays put in both real images while the ground moves, and passes over its peak.
  bool static_layer = true;

  friend bool operator==(const OffsetsOptions&, const OffsetsOptions&) = default;
};

/// Each option's name, spelt as its flag, and its value as the flag takes it.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> settings(const OffsetsOptions& options);

/// What a run may take besides the two images.
struct OffsetsExtras {
  /// A mask on the reference's grid. Pixels where it is zero take no part, and windows centred on them are
  /// masked.
  const ImageSource* mask = nullptr;
  /// A prior for each window, sampled at its centre. Where it is unknown, OffsetsOptions::prior serves.
  const OffsetSource* prior = nullptr;
  Progress progress{};
  /// A reach on each axis for each window, sampled at its centre, and rounded up by at most a quarter. Zero
  /// masks the window. Where it is unknown, OffsetsOptions::search serves, or else 20.
  const OffsetSource* search = nullptr;
  /// This is empty, or holds a sink for each of the plan's grids(), which receives what that size of window
  /// measured.
  std::span<FieldSink* const> unmerged{};
  /// If a cluster is given, it matches the windows. This process then reads pixels only to choose the filters
  /// and the range.
  Cluster* cluster = nullptr;
  /// If a journal is given, it records each strip of the grid, and supplies those that an earlier run
  /// finished.
  Journal* journal = nullptr;
  /// The bursts of each complex image, which are matched one pair at a time. By default they are found in the
  /// data.
  std::shared_ptr<const Swath> reference_swath{};
  std::shared_ptr<const Swath> secondary_swath{};
};

/// What a run settled on, from its options and from the data.
struct OffsetsChoices {
  Method method = Method::amplitude;  ///< The method used, which is never `automatic`.
  std::vector<Prefilter> prefilters;  ///< The prefilters applied, in order.
  Index prefilter_width = 0;          ///< The width in pixels, or zero if no prefilter takes a local mean.
  Index smoothing_width = 0;          ///< The width in pixels, or zero if the images were not smoothed.
  Index constant_run = 0;
  /// Constant areas with a value from the first of these to the second were taken as data, and not as fill.
  std::optional<std::pair<double, double>> constant_data;
  bool static_layer = false;    ///< A pattern fixed to the sensor was found, and passed over.
  bool coarse_to_fine = false;  ///< The range was sought on binned images.
  /// The rows of the reference at which a new burst begins. No window reached across one.
  std::vector<Index> seams{};
};

/// Each choice's name and its value. Those that a flag can pin are spelt as that flag takes them.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> settings(const OffsetsChoices& choices);

struct OffsetsSummary {
  std::array<Index, kStatusCount> windows{};  ///< How many windows have each status.
  Index filled = 0;
  Offset median;  ///< The median of the measured windows, to 0.001 px, or NaN if there are none.
  Device device;  ///< The device used, which is never `automatic`.
  int threads = 0;
  Correlator correlator = Correlator::direct;  ///< The correlator used, which is never `automatic`.
  double seconds = 0;                          ///< The time of the whole run, start-up included.
  double start_up_seconds = 0;   ///< The time spent starting the GPU, which a process pays once.
  Index coherent = 0;            ///< Windows measured by complex correlation.
  std::vector<Index> by_window;  ///< Windows measured at each of the plan's windows().
  Index reversed = 0;            ///< Windows measured with their contrast reversed.
  Index deformed = 0;            ///< Windows measured with a shape, and not as rigid.
  Index grown = 0;               ///< Windows that were lost until their neighbours led the way.
  OffsetsChoices choices;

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
  /// Returns grid(), then the same centres with each of the larger windows, which may overhang the reference.
  [[nodiscard]] std::span<const Grid> grids() const;
  /// The sizes that Match::window counts through, in the order in which they are tried.
  [[nodiscard]] std::span<const Size> windows() const;

  /// Streams the field to `sink`, so memory does not grow with the scene.
  OffsetsSummary run(const ImageSource& reference, const ImageSource& secondary, FieldSink& sink,
                     const OffsetsExtras& extras = {});

  /// Returns the whole field.
  [[nodiscard]] OffsetsResult run(const ImageSource& reference, const ImageSource& secondary,
                                  const OffsetsExtras& extras = {});

  /// Answers a request that another plan's run sent to its cluster. Of the extras, it uses only the mask and
  /// the progress.
  [[nodiscard]] std::string answer(std::string_view request, const ImageSource& reference,
                                   const ImageSource& secondary, const OffsetsExtras& extras = {});

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace subpix

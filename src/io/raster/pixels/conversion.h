// Sample arithmetic that files, arrays and tiles share: grey from colour, palettes, scales, masks, no-data,
// and complex samples from their parts.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "subpix/image.h"
#include "subpix/io/raster.h"

namespace subpix::io {

/// A source that converts reads this many bytes at a time. They stay in the cache, yet take few system calls.
inline constexpr Index kConversionBytes = 1 << 18;

/// Returns Rec. 601 luma, arranged so that equal channels give exactly their value.
[[nodiscard]] constexpr double luma(double red, double green, double blue) {
  return green + 0.299 * (red - green) + 0.114 * (blue - green);
}

/// Returns the no-data value as samples of this type hold it: headers give it in decimal, often rounded.
[[nodiscard]] std::optional<double> as_stored(std::optional<double> no_data, SampleType type);

/// Returns the narrowest type that holds the values of `type`, fractions and NaN.
[[nodiscard]] SampleType floating_type(SampleType type);

/// Whether a no-data value may also be one part of a true colour, as 0 is in a shadow. -9999 may not.
[[nodiscard]] bool is_colour_level(double no_data, SampleType type);

/// The no-data values of red, green and blue.
struct MissingColour {
  MissingColour(const std::array<double, 3>& no_data, SampleType type);

  [[nodiscard]] bool matches(double red, double green, double blue) const {
    const int equal = int{red == levels[0]} + int{green == levels[1]} + int{blue == levels[2]};
    return equal >= (needs_all ? 3 : 1);
  }

  std::array<double, 3> levels;
  bool needs_all;  ///< The values are colour levels, so a pixel is missing only if it has all three.
};

/// One band of an image that stores the samples of each pixel side by side.
struct InterleavedBand {
  std::unique_ptr<ImageSource> rows;  ///< All of the samples, as an image that is `samples` times as wide.
  int samples = 1;
  int index = 0;  ///< The band's place within a pixel, from 0.
};

// Each of these four returns an image that has the size, type and no-data value of `info`.
[[nodiscard]] std::unique_ptr<ImageSource> deinterleaved(InterleavedBand band, const ImageInfo& info);
/// Subtracts each sample from `white`.
[[nodiscard]] std::unique_ptr<ImageSource> inverted(InterleavedBand band, const ImageInfo& info,
                                                    double white);
/// Takes each sample for an index into `table`. An index beyond the table gives 0.
[[nodiscard]] std::unique_ptr<ImageSource> looked_up(InterleavedBand band, const ImageInfo& info,
                                                     std::vector<double> table);
/// Takes the band for red, and the next two for green and blue.
[[nodiscard]] std::unique_ptr<ImageSource> grey_of(InterleavedBand band, const ImageInfo& info);

/// Returns `sample * scale + offset` in a floating-point `type`, and NaN where the sample is missing.
[[nodiscard]] std::unique_ptr<ImageSource> rescaled(std::unique_ptr<ImageSource> source, double scale,
                                                    double offset, SampleType type);

/// Combines one band or three into one in floating point, which is NaN where the colour is missing or `alpha`
/// is 0. `alpha` may be null. Without `grey`, the values are those of the first band.
[[nodiscard]] std::unique_ptr<ImageSource> combined(std::vector<std::unique_ptr<ImageSource>> bands,
                                                    std::unique_ptr<ImageSource> alpha, bool grey,
                                                    std::optional<double> no_data);

/// Pixels whose alpha is 0 become missing: NaN in floating point, and otherwise the no-data value, which is 0
/// unless the source has one. A source with no such pixel is returned as it is.
[[nodiscard]] std::unique_ptr<ImageSource> masked(std::unique_ptr<ImageSource> source,
                                                  const ImageSource& alpha);

/// Makes one complex image of two real ones. It has the real part's no-data value. Throws InputError unless
/// both parts are real, of one size and type.
[[nodiscard]] std::unique_ptr<ImageSource> make_complex_source(std::unique_ptr<Raster> real,
                                                               std::unique_ptr<Raster> imaginary);

}  // namespace subpix::io

#include "mosaic/shading.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/rect.h"
#include "core/resources.h"
#include "dsp/cpu/decode.h"
#include "subpix/error.h"

namespace subpix::mosaic {
namespace {

// A flat that is already a ratio, to its mean or to its peak, has a mean within this factor of 1.
constexpr double kRatioRange = 2;

double mean(const std::vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Throws at the first value that is not `good`.
template <class Good>
void require(const char* option, const std::vector<float>& values, Size size, Index channel,
             const char* fault, Good good) {
  const Index at = std::ranges::find_if_not(values, good) - values.begin();
  if (at == std::ssize(values)) return;
  throw OptionError(option, fmt::format("for channel {}, the value at row {}, column {} is {}", channel + 1,
                                        at / size.cols, at % size.cols, fault));
}

std::vector<float> read(const char* option, const Profiles& profiles, Size size, Index channel,
                        float neutral) {
  std::vector<float> values(size.area(), neutral);
  if (profiles.empty()) return values;
  Buffer<std::uint8_t> scratch;
  dsp::cpu::decode_area<float>(*profiles[profiles.size() == 1 ? 0 : channel], whole(size),
                               {values.data(), size.cols, whole(size)}, {}, scratch);
  require(option, values, size, channel, "missing", [](float value) { return !std::isnan(value); });
  return values;
}

void check_shapes(const char* option, const Profiles& profiles, std::span<const Size> tiles, Index channels) {
  if (profiles.size() > 1 && std::ssize(profiles) != channels) {
    throw OptionError(option, fmt::format("there are {} profiles for {} channel{}; give one, or one for each",
                                          profiles.size(), channels, channels == 1 ? "" : "s"));
  }
  for (const auto& profile : profiles) {
    if (!profile) throw OptionError(option, "a profile is null");
    for (const Size tile : tiles) check_companion(option, *profile, "tile", tile);
  }
}

}  // namespace

Shading::Shading(const MosaicOptions& options, Index channel) {
  if (options.flat.empty() && options.dark.empty()) return;
  const Size size = (options.flat.empty() ? options.dark : options.flat).front()->info().size;
  dark = read("dark", options.dark, size, channel, 0);
  flat = read("flat", options.flat, size, channel, 1);
  const auto positive = [](float value) { return value > 0; };
  require("flat", flat, size, channel, "not above 0", positive);
  if (const double level = mean(flat); level >= 1 / kRatioRange && level <= kRatioRange) return;

  kind = FlatKind::raw;
  std::ranges::transform(flat, dark, flat.begin(), std::minus{});
  require("flat", flat, size, channel, "not above the dark's", positive);
  const double level = mean(flat);
  for (float& value : flat) value = static_cast<float>(value / level);
}

std::vector<FlatKind> check_profiles(const MosaicOptions& options, std::span<const Size> tiles,
                                     Index channels) {
  check_shapes("flat", options.flat, tiles, channels);
  check_shapes("dark", options.dark, tiles, channels);
  const Index distinct = std::max(std::ssize(options.flat), std::ssize(options.dark));
  std::vector<FlatKind> kinds(distinct);
  for (Index channel = 0; channel < distinct; ++channel) kinds[channel] = Shading(options, channel).kind;
  kinds.resize(options.flat.size());
  return kinds;
}

}  // namespace subpix::mosaic

// Palettes are straight pieces in Ottosson's Oklab, where distance is perceived difference.
#include "report/palette.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace subpix::report {
namespace {

struct Anchor {
  double chroma;
  double hue;  ///< The hue is in degrees.
};

struct Path {
  std::array<double, 3> lightness;  ///< The lightness at the start, the middle and the end.
  std::array<Anchor, 5> anchors;    ///< The anchors are evenly spaced, and lie within sRGB.
};

Colour to_srgb(double lightness, double a, double b) {
  const double l = std::pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  const auto encode = [](double linear) {
    const double value = linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
    return static_cast<std::uint8_t>(std::lround(255 * std::clamp(value, 0.0, 1.0)));
  };
  return {encode(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          encode(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          encode(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

std::array<Colour, 256> trace(const Path& path) {
  std::array<Colour, 256> colours;
  for (std::size_t k = 0; k < colours.size(); ++k) {
    const double share = static_cast<double>(k) / 255;
    const int half = share < 0.5 ? 0 : 1;
    const int piece = std::min(static_cast<int>(4 * share), 3);
    const auto blend = [&](double turn) {
      const auto part = [turn](Anchor anchor) {
        return anchor.chroma * std::cos((anchor.hue - turn) * std::numbers::pi / 180);
      };
      return std::lerp(part(path.anchors[piece]), part(path.anchors[piece + 1]), 4 * share - piece);
    };
    colours[k] = to_srgb(std::lerp(path.lightness[half], path.lightness[half + 1], 2 * share - half),
                         blend(0), blend(90));
  }
  return colours;
}

}  // namespace

const std::array<Colour, 256>& colours_of(Palette palette) {
  static const std::array kColours = {
      trace({{0.28, 0.60, 0.92}, {{{0.12, 310}, {0.115, 266}, {0.10, 200}, {0.16, 148}, {0.18, 104}}}}),
      trace({{0.96, 0.60, 0.24}, {{{0.07, 100}, {0.135, 55}, {0.19, 10}, {0.16, 320}, {0.07, 285}}}}),
      trace({{0.38, 0.97, 0.38}, {{{0.13, 262}, {0.11, 238}, {0, 0}, {0.15, 42}, {0.14, 22}}}})};
  return kColours.at(static_cast<std::size_t>(palette));
}

}  // namespace subpix::report

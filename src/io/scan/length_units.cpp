#include "io/scan/length_units.h"

#include <utility>

namespace subpix::io {
namespace {

/// These are the micrometres in each unit. Both the micro sign and the Greek mu occur, as do both forms of
/// the angstrom sign.
constexpr std::pair<std::string_view, double> kUnits[] = {{"\u00b5m", 1},
                                                          {"\u03bcm", 1},
                                                          {"um", 1},
                                                          {"micron", 1},
                                                          {"microns", 1},
                                                          {"Ym", 1e30},
                                                          {"Zm", 1e27},
                                                          {"Em", 1e24},
                                                          {"Pm", 1e21},
                                                          {"Tm", 1e18},
                                                          {"Gm", 1e15},
                                                          {"Mm", 1e12},
                                                          {"km", 1e9},
                                                          {"hm", 1e8},
                                                          {"dam", 1e7},
                                                          {"m", 1e6},
                                                          {"dm", 1e5},
                                                          {"cm", 1e4},
                                                          {"mm", 1e3},
                                                          {"nm", 1e-3},
                                                          {"pm", 1e-6},
                                                          {"fm", 1e-9},
                                                          {"am", 1e-12},
                                                          {"zm", 1e-15},
                                                          {"ym", 1e-18},
                                                          {"\u00c5", 1e-4},
                                                          {"\xE2\x84\xAB", 1e-4},
                                                          {"thou", kInch / 1000},
                                                          {"pt", kInch / 72},
                                                          {"li", kInch / 12},
                                                          {"in", kInch},
                                                          {"ft", 12 * kInch},
                                                          {"yd", 36 * kInch},
                                                          {"mi", 63360 * kInch},
                                                          {"ua", 1.495978707e17},
                                                          {"ly", 9.4607304725808e21},
                                                          {"pc", 3.0856775814914e22}};

}  // namespace

std::optional<Length> to_length(double value, std::string_view unit) {
  if (unit == "pixel" || unit == "pixels" || unit == "px") return Length{value, true};
  for (const auto& [name, micrometres] : kUnits) {
    if (name == unit) return Length{value * micrometres, false};
  }
  return std::nullopt;
}

}  // namespace subpix::io

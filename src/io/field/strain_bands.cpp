#include "io/field/strain_bands.h"

#include <array>
#include <initializer_list>
#include <string>

#include "subpix/error.h"
#include "subpix/io/ground.h"

namespace subpix::io {
namespace {

struct StrainLabel {
  const char* name;
  const char* unit;
  const char* meaning;
};

constexpr std::array<StrainLabel, 8> kStrainLabels = {{
    {"down_per_row", "", "change of down from one pixel row to the next"},
    {"down_per_col", "", "change of down from one pixel column to the next"},
    {"across_per_row", "", "change of across from one pixel row to the next"},
    {"across_per_col", "", "change of across from one pixel column to the next"},
    {"strain_down", "", "Green-Lagrange strain down; positive is stretching"},
    {"strain_across", "", "Green-Lagrange strain across; positive is stretching"},
    {"strain_shear", "", "Green-Lagrange shear strain; half the engineering shear"},
    {"rotation", "radian", "anticlockwise, with the first row at the top"},
}};

constexpr std::array<StrainLabel, 3> kRateLabels = {{
    {"rate_east", "1/yr", "strain rate along east; positive is stretching"},
    {"rate_north", "1/yr", "strain rate along north; positive is stretching"},
    {"rate_shear", "1/yr", "shear strain rate between east and north; half the engineering shear"},
}};

void add_with_errors(std::span<const StrainLabel> labels, std::vector<DerivedBand>& bands) {
  for (const StrainLabel& label : labels) bands.push_back({label.name, label.unit, label.meaning, {}});
  for (const StrainLabel& label : labels) {
    const std::string name = label.name;
    bands.push_back({"sigma_" + name, label.unit, "standard error of " + name, {}});
  }
}

}  // namespace

std::vector<GroundScale> pixel_shapes(const Frame& reference, const Grid& grid) try {
  return ground_scales(reference, grid);
} catch (const InputError&) {
  // Strain has no unit, so it needs no coordinate system.
  std::vector<GroundScale> scales;
  if (const auto& t = reference.georeference.transform; t && reference.on_map())
    scales.assign(grid.count.area(), {(*t)[2], (*t)[1], (*t)[5], (*t)[4]});
  return scales;
}

std::vector<DerivedBand> strain_bands(const Field& field, const StrainOptions& options,
                                      std::span<const Size> merged_windows,
                                      std::span<const GroundScale> scales,
                                      const std::optional<VelocityOptions>& velocity) {
  std::vector<DerivedBand> bands;
  add_with_errors(kStrainLabels, bands);
  if (velocity) add_with_errors(kRateLabels, bands);
  const Size count = field.grid.count;
  for (DerivedBand& band : bands) band.values.reserve(count.area());

  for (Index k = 0; k < count.area(); ++k) {
    const GradientFit fit = fit_gradient(field, k / count.cols, k % count.cols, options, merged_windows);
    const GroundScale& scale = scales.empty() ? kSquarePixels : scales[k];
    auto band = bands.begin();
    const auto put = [&band](std::initializer_list<float> values) {
      for (const float value : values) (band++)->values.push_back(value);
    };
    const auto put_both = [&put](const Gradient& gradient, const Strain& strain) {
      put({gradient.down_per_row, gradient.down_per_col, gradient.across_per_row, gradient.across_per_col,
           strain.down, strain.across, strain.shear, strain.rotation});
    };
    put_both(fit.gradient, strain_of(fit.gradient, scale));
    put_both(fit.sigma(), strain_sigma(fit, scale));
    if (!velocity) continue;
    const StrainRate rate = strain_rate_of(fit, scale, velocity->interval);
    put({rate.east, rate.north, rate.shear, rate.sigma_east, rate.sigma_north, rate.sigma_shear});
  }
  return bands;
}

}  // namespace subpix::io

#include "subpix/io/motion_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "core/median.h"
#include "io/field/strain_bands.h"
#include "io/staging/output_names.h"
#include "io/staging/staged_file.h"
#include "offsets/tally.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

template <class Cell>
DerivedBand band_of(const std::vector<Cell>& cells, float Cell::*value, std::string name,
                    std::string_view unit, std::string meaning) {
  DerivedBand band{std::move(name), std::string(unit), std::move(meaning), std::vector<float>(cells.size())};
  std::ranges::transform(cells, band.values.begin(), value);
  return band;
}

void add_velocity_bands(const std::vector<Velocity>& cells, VelocityUnit unit, North north,
                        std::vector<DerivedBand>& bands) {
  const auto add = [&](float Velocity::*value, const char* name, const char* meaning) {
    bands.push_back(band_of(cells, value, name, to_string(unit), meaning));
  };
  const bool map = north == North::map;
  add(&Velocity::east, "east",
      map ? "ground velocity toward rising map x" : "ground velocity toward true east");
  add(&Velocity::north, "north",
      map ? "ground velocity toward rising map y" : "ground velocity toward true north");
  add(&Velocity::speed, "speed", "ground speed");
  add(&Velocity::sigma_east, "sigma_east", "standard error of east");
  add(&Velocity::sigma_north, "sigma_north", "standard error of north");
  add(&Velocity::sigma_speed, "sigma_speed", "standard error of speed");
}

std::vector<DerivedBand> surface_bands(const std::vector<SurfaceCell>& cells) {
  return {band_of(cells, &SurfaceCell::down, kSurfaceDownBand, "pixel",
                  "what stable ground took out of down, besides STABLE_SHIFT"),
          band_of(cells, &SurfaceCell::across, kSurfaceAcrossBand, "pixel",
                  "what stable ground took out of across, besides STABLE_SHIFT")};
}

double median_speed(const Field& field, const std::vector<Velocity>& velocities) {
  std::vector<float> speeds;
  for (std::size_t k = 0; k < velocities.size(); ++k) {
    if (field.matches[k].status == Status::measured && !std::isnan(velocities[k].speed))
      speeds.push_back(velocities[k].speed);
  }
  return speeds.empty() ? Match::kNone : median(speeds);
}

MotionSummary::VelocityScatter velocity_scatter(const Field& field, std::span<const Index> stable,
                                                std::span<const GroundScale> scales,
                                                const VelocityOptions& options) {
  std::vector<Measurement> east;
  std::vector<Measurement> north;
  for (const Index k : stable) {
    if (field.matches[k].status != Status::measured) continue;
    const Velocity velocity = velocity_of(field.matches[k], scales[k], options);
    east.push_back({velocity.east, velocity.sigma_east});
    north.push_back({velocity.north, velocity.sigma_north});
  }
  return {scatter_of(std::move(east)), scatter_of(std::move(north))};
}

void record_stable_ground(const MotionSummary& summary, FieldHeader& header) {
  const StableGround& ground = *summary.stable;
  const Offset shift = ground.shift();
  const auto add_shift = [&](Offset& to) { to = {to.down + shift.down, to.across + shift.across}; };
  add_shift(header.origin_shift);
  add_shift(header.stable_shift);

  const auto note = [&](const char* name, double first, double second) {
    header.notes.emplace_back(name, fmt::format("{:.6g},{:.6g}", first, second));
  };
  header.notes.emplace_back("STABLE_COUNT", fmt::to_string(ground.measured));
  if (!ground.corrected) return;
  header.notes.emplace_back("STABLE_SURFACE_DOWN", to_string(ground.down_surface));
  header.notes.emplace_back("STABLE_SURFACE_ACROSS", to_string(ground.across_surface));
  note("STABLE_SURFACE_ERROR", ground.down_surface.error, ground.across_surface.error);
  note("STABLE_SCATTER", ground.down.observed, ground.across.observed);
  note("STABLE_PREDICTED", ground.down.predicted, ground.across.predicted);
  note("STABLE_EXCESS", ground.down.excess, ground.across.excess);
  if (const auto& velocity = summary.stable_velocity) {
    note("STABLE_VELOCITY_SCATTER", velocity->east.observed, velocity->north.observed);
    note("STABLE_VELOCITY_PREDICTED", velocity->east.predicted, velocity->north.predicted);
  }
}

Frame reference_frame(const FieldHeader& header) {
  const auto named =
      std::ranges::find_if(header.settings, [](const auto& item) { return item.first == "reference"; });
  return {named != header.settings.end() ? named->second : "the reference",
          header.reference_size,
          header.georeference,
          {}};
}

}  // namespace

MotionWriter::MotionWriter(Output output, FieldHeader header, const MotionOptions& options, bool overwrite)
    : output_(std::move(output)),
      header_(std::move(header)),
      options_(options),
      overwrite_(overwrite),
      field_{header_.grid, {}} {
  if (output_.store == nullptr) {
    require_field_name(output_.name);
    const StagedFile can_be_created(output_, overwrite_);
  }
  if (options.strain) validate(*options.strain);
  if (options.velocity) {
    validate(*options.velocity);
    scales_ = ground_scales(reference_frame(header_), header_.grid, options.north);
  }
  if (options.strain && !options.velocity) scales_ = pixel_shapes(reference_frame(header_), header_.grid);
  if (options.stable != nullptr) stable_ = stable_windows(*options.stable, header_.grid);
  field_.matches.reserve(header_.grid.count.area());
}

Index MotionWriter::window_bytes(const MotionOptions& options) {
  // Velocities and the surface are held twice: by the window, and by the band.
  std::size_t bytes = sizeof(Match);
  if (options.velocity || options.strain) bytes += sizeof(GroundScale);
  if (options.velocity) bytes += 2 * sizeof(Velocity) + sizeof(float);
  if (options.strain) bytes += 2 * (sizeof(Gradient) + sizeof(Strain));
  if (options.strain && options.velocity) bytes += sizeof(StrainRate);
  if (options.stable != nullptr)
    bytes += 3 * sizeof(Index) + 2 * sizeof(Measurement) + 2 * sizeof(SurfaceCell);
  return static_cast<Index>(bytes);
}

void MotionWriter::write(Index first_row, std::span<const Match> rows) {
  if (first_row * field_.grid.count.cols != std::ssize(field_.matches))
    throw Error(fmt::format("{}: got row {} out of turn", output_.name, first_row));
  field_.matches.insert(field_.matches.end(), rows.begin(), rows.end());
}

void MotionWriter::record_choices(std::span<const std::pair<std::string, std::string>> choices) {
  std::ranges::move(choice_notes(choices), std::back_inserter(header_.notes));
}

MotionSummary MotionWriter::commit() {
  if (std::ssize(field_.matches) != field_.grid.count.area())
    throw Error(output_.name + ": cannot be committed twice, or without exactly the grid's rows");
  Field field{field_.grid, std::exchange(field_.matches, {})};
  MotionSummary summary;
  std::vector<DerivedBand> bands;

  std::vector<SurfaceCell> surface;
  if (stable_) {
    StableFit fit = remove_stable_surface(field, *stable_, header_.merged_windows);
    summary.stable = fit.ground;
    surface = std::move(fit.surface);
    if (summary.stable->corrected && options_.velocity)
      summary.stable_velocity = velocity_scatter(field, *stable_, scales_, *options_.velocity);
    record_stable_ground(summary, header_);
  }
  // Neighbours share the surface's error, so it leaves their differences alone, and is added after the
  // strain.
  std::vector<DerivedBand> strains;
  if (options_.strain) {
    strains = strain_bands(field, *options_.strain, header_.merged_windows, scales_, options_.velocity);
    summary.with_strain =
        std::ranges::count_if(strains.front().values, [](float one) { return !std::isnan(one); });
  }
  for (std::size_t k = 0; k < surface.size(); ++k) {
    field.matches[k].var_down += surface[k].var_down;
    field.matches[k].var_across += surface[k].var_across;
  }
  if (const auto& velocity = options_.velocity) {
    const Offset excess = summary.stable ? summary.stable->excess() : Offset{};
    std::vector<Velocity> cells(field.matches.size());
    for (std::size_t k = 0; k < cells.size(); ++k)
      cells[k] = velocity_of(field.matches[k], scales_[k], *velocity, excess);
    summary.median_speed = median_speed(field, cells);
    add_velocity_bands(cells, velocity->unit, options_.north, bands);
    header_.notes.emplace_back("INTERVAL_SECONDS", fmt::to_string(velocity->interval));
    header_.notes.emplace_back("VELOCITY_UNIT", to_string(velocity->unit));
    header_.notes.emplace_back("VELOCITY_NORTH", options_.north == North::map ? "map" : "true");
  }
  std::ranges::move(strains, std::back_inserter(bands));
  if (summary.stable && !summary.stable->is_shift())
    std::ranges::move(surface_bands(surface), std::back_inserter(bands));

  FieldWriter writer(output_, header_, overwrite_, std::move(bands));
  offsets::Tally tally(writer, std::max<std::size_t>(header_.merged_windows.size(), 1));
  tally.write(0, field.matches);
  writer.commit();
  summary.field = tally.summary();
  summary.origin_shift = header_.origin_shift;
  return summary;
}

}  // namespace subpix::io

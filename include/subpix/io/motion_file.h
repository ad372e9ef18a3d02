// A field file with what follows from the field: a correction on stable ground, velocities and strain.
// See docs/velocity.md. Link subpix::io.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "subpix/io/field_file.h"
#include "subpix/io/ground.h"
#include "subpix/offsets.h"
#include "subpix/stable_ground.h"
#include "subpix/strain.h"
#include "subpix/velocity.h"

namespace subpix::io {

struct MotionOptions {
  /// This mask is on the reference's grid, and non-zero on ground that does not move. Only the constructor
  /// reads it.
  const ImageSource* stable = nullptr;
  std::optional<VelocityOptions> velocity{};
  North north = North::map;
  std::optional<StrainOptions> strain{};
};

struct MotionSummary {
  /// The counts and the median of the field as it was written. The rest is unset.
  OffsetsSummary field;
  Offset origin_shift;  ///< The origin shift as the file records it, with any shift found on stable ground.
  std::optional<StableGround> stable;

  struct VelocityScatter {
    Scatter east;
    Scatter north;
  };
  /// The scatter of velocities on stable ground, if that ground corrected the field. The predictions leave
  /// out its excess scatter.
  std::optional<VelocityScatter> stable_velocity;
  double median_speed = Match::kNone;  ///< The median is of the measured windows.
  Index with_strain = 0;               ///< How many windows have a gradient.
};

/// Holds a field in memory, and writes it in commit(). Without that call, nothing is left behind.
class MotionWriter final : public FieldSink {
 public:
  /// Throws InputError for whatever is wrong with the path, the options, the mask or the map, so that
  /// commit() will not.
  MotionWriter(Output output, FieldHeader header, const MotionOptions& options, bool overwrite);

  /// Returns the most bytes that the writer holds for each window.
  [[nodiscard]] static Index window_bytes(const MotionOptions& options);

  void write(Index first_row, std::span<const Match> rows) override;
  void record_choices(std::span<const std::pair<std::string, std::string>> choices) override;
  MotionSummary commit();

 private:
  Output output_;
  FieldHeader header_;
  MotionOptions options_;
  bool overwrite_;
  std::optional<std::vector<Index>> stable_;
  std::vector<GroundScale> scales_;
  Field field_;
};

}  // namespace subpix::io

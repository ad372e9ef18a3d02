// The flags that say what to make of a field: stable ground, velocities and strain.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "given_flags.h"
#include "offsets_flags.h"
#include "subpix/io/motion_file.h"

namespace subpix::cli {

class MotionFlags {
 public:
  void declare(Flags& flags);

  /// Refuses flags that do not go together or with the images, and adds the mask to the inputs' frames. The
  /// result points into this object.
  [[nodiscard]] io::MotionOptions open(OffsetsInputs& inputs);
  /// Adds the flags that were given to the header's settings.
  void record(io::FieldHeader& header) const;

  [[nodiscard]] bool any() const { return !stable_file_.empty() || dates_ || interval_ || strain_; }

 private:
  /// A time as it was typed, and in seconds.
  struct Time {
    std::string text;
    double seconds = 0;
  };

  [[nodiscard]] std::optional<VelocityOptions> velocity(const Pair& pair) const;

  std::optional<Time> dates_;
  std::optional<Time> interval_;
  VelocityUnit unit_ = VelocityOptions{}.unit;
  bool true_north_ = false;
  GivenFlags need_time_;
  io::Input stable_file_;
  std::unique_ptr<io::Raster> stable_;
  bool strain_ = false;
  StrainOptions strain_options_;
  GivenFlags need_strain_;
};

}  // namespace subpix::cli

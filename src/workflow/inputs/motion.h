// Checks and opens what stable ground, velocities and strain need.
#pragma once

#include <memory>

#include "subpix/io/motion_file.h"
#include "workflow/inputs/matching.h"

namespace subpix::workflow {

class MotionInputs {
 public:
  /// Refuses options that do not go together or with the images, and adds the mask to the inputs' frames.
  MotionInputs(const MotionRequest& request, const Schema& schema, MatchingInputs& inputs);

  [[nodiscard]] const io::MotionOptions& options() const { return options_; }
  /// Returns whether anything is to be derived from the field.
  [[nodiscard]] bool any() const { return options_.velocity || options_.strain || stable_; }
  /// Adds the options that took effect to a field's settings.
  void record(io::FieldHeader& header) const;

 private:
  const Schema& schema_;
  std::unique_ptr<io::Raster> stable_;
  io::MotionOptions options_;
};

}  // namespace subpix::workflow

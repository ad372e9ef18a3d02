// The motion of a simulated scene, in closed form.
#pragma once

#include <span>

#include "subpix/simulate.h"

namespace subpix::simulate {

/// A shift plus a glacier. It keeps no state, so calls may overlap.
class Motion final : public OffsetSource {
 public:
  Motion(Size size, Offset shift, double flow) : size_(size), shift_(shift), flow_(flow) {}

  void sample(Point first, double spacing, std::span<Offset> out) const override;

 private:
  Size size_;
  Offset shift_;
  double flow_;
};

}  // namespace subpix::simulate

// The flags that say how to interpolate.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "files.h"
#include "flags.h"
#include "subpix/resample.h"

namespace subpix::cli {

/// --kernel, --taps and the sinc's flags.
class KernelFlags {
 public:
  void declare(Flags& flags, KernelOptions& kernel);
  /// Reads any table of weights.
  void open(KernelOptions& kernel, Inputs& inputs) const;

 private:
  io::Input sinc_file_;
};

class ResampleFlags {
 public:
  void declare(Flags& flags);

  /// Completes the options, and returns any raster of Doppler centroids.
  [[nodiscard]] std::unique_ptr<ImageSource> open(const io::Raster& secondary, Inputs& inputs);

  ResampleOptions options;

 private:
  void declare_radar(Flags& flags);
  void doubt_doppler(double value, Inputs& inputs) const;

  KernelFlags kernel_;
  io::Input doppler_file_;
  std::optional<double> line_rate_;
  CarrierPolynomial carrier_;
  Offset carrier_origin_;
  std::optional<RangeAxis> reference_range_;
  std::optional<RangeAxis> secondary_range_;
};

}  // namespace subpix::cli

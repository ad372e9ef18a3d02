// `subpix simulate REF SEC`.
#pragma once

#include "command.h"
#include "subpix/simulate.h"

namespace subpix::cli {

class PairSimulation {
 public:
  /// Only the flags that a scan does not share.
  void declare(Flags& flags);
  [[nodiscard]] Summary run(const Common& common) const;

  SceneOptions options;
  io::Output reference_path;
  io::Output secondary_path;
  io::Output truth_path;

 private:
  /// No file takes its name until all are complete.
  void write(const Scene& scene, const Common& common) const;
  [[nodiscard]] Summary summarise(double seconds) const;
};

}  // namespace subpix::cli

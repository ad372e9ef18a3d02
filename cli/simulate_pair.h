// `subpix simulate REF SEC`.
#pragma once

#include <string>

#include "command.h"
#include "subpix/simulate.h"

namespace subpix::cli {

class PairSimulation {
 public:
  /// Only the flags that a scan does not share.
  void declare(Flags& flags);
  [[nodiscard]] Summary run(const Common& common) const;

  SceneOptions options;
  std::string reference_path;
  std::string secondary_path;
  std::string truth_path;

 private:
  /// No file takes its name until all are complete.
  void write(const Scene& scene, const Common& common) const;
  [[nodiscard]] Summary summarise(double seconds) const;
};

}  // namespace subpix::cli

// `subpix simulate FOLDER --tiles ROWSxCOLS`.
#pragma once

#include <filesystem>

#include "command.h"
#include "subpix/simulate_scan.h"

namespace subpix::cli {

class ScanSimulation {
 public:
  /// Only the flags that a pair does not share.
  void declare(Flags& flags);
  [[nodiscard]] Summary run(const Common& common) const;

  ScanSceneOptions options;
  std::filesystem::path folder;

 private:
  [[nodiscard]] Summary summarise(double seconds) const;
};

}  // namespace subpix::cli

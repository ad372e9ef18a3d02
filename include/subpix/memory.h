// How much memory there is, and what a job throws when it is given too little.
#pragma once

#include <string>
#include <utility>

#include "subpix/error.h"
#include "subpix/execution.h"

namespace subpix {

/// Bytes that this process may use: the least of the machine's, its control group's and its own limit.
[[nodiscard]] Index usable_memory();

class TooLittleMemory : public OptionError {
 public:
  /// Both in bytes. `work` completes "... needs".
  TooLittleMemory(std::string work, Index needed, Index allowed)
      : OptionError("memory", work + " needs at least " + std::to_string(((needed - 1) >> 20) + 1) + "M"),
        work_(std::move(work)),
        shortfall_(needed - allowed) {}

  [[nodiscard]] const std::string& work() const { return work_; }
  [[nodiscard]] Index shortfall() const { return shortfall_; }

 private:
  std::string work_;
  Index shortfall_;
};

/// What is left for blocks when `held` bytes last the whole run. Throws TooLittleMemory, naming `work`,
/// unless a quarter as much again remains.
[[nodiscard]] Execution besides(Execution execution, Index held, const std::string& work);

}  // namespace subpix

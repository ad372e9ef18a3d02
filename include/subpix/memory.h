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
  /// `purpose` is the subject of the message "... needs at least 80M". Both sizes are in bytes.
  TooLittleMemory(std::string purpose, Index needed, Index allowed)
      : OptionError("memory", purpose + " needs at least " + std::to_string(((needed - 1) >> 20) + 1) + "M"),
        purpose_(std::move(purpose)),
        shortfall_(needed - allowed) {}

  [[nodiscard]] const std::string& purpose() const { return purpose_; }
  /// Returns how many more bytes would have been enough.
  [[nodiscard]] Index shortfall() const { return shortfall_; }
  [[nodiscard]] Diagnostic diagnostic() const override {
    return {Diagnostic::Code::too_little_memory, OptionError::diagnostic().message};
  }

 private:
  std::string purpose_;
  Index shortfall_;
};

/// The memory of a job's buffers. What lasts for the whole run is reserved first, and blocks get the rest.
class MemoryBudget {
 public:
  explicit MemoryBudget(const Execution& execution) : remaining_(execution) {}

  /// Sets bytes aside. Throws TooLittleMemory, naming the purpose, unless a quarter as many again then
  /// remain.
  MemoryBudget& reserve(Index bytes, const std::string& purpose);

  /// Returns the execution that the budget was made from, with only the memory that is not reserved.
  [[nodiscard]] Execution remaining() const { return remaining_; }

 private:
  Execution remaining_;
};

}  // namespace subpix

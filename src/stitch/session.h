// What a plan keeps from run to run: its resources, and a back end with its buffers.
#pragma once

#include <functional>
#include <initializer_list>

#include "core/backend_holder.h"
#include "stitch/backend.h"

namespace subpix::stitch {

class Session {
 public:
  /// Throws OptionError if the device does not exist.
  explicit Session(const Execution& execution);

  /// Chooses the device as for any job, except that a GPU also needs its FFT library.
  Device choose(double core_seconds, std::initializer_list<const ImageSource*> images);

  /// Calls `work` with the chosen device's back end, on the job's threads.
  void run(const std::function<void(Backend&)>& work);

  [[nodiscard]] const Execution& execution() const { return execution_; }

 private:
  Execution execution_;
  BackendHolder<Backend> backend_;
};

}  // namespace subpix::stitch

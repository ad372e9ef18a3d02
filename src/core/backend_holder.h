// A plan's back end, which keeps its buffers from run to run.
#pragma once

#include <memory>

#include "subpix/execution.h"

namespace subpix {

template <class Backend>
class BackendHolder {
 public:
  /// Calls `make` unless the back end for this device is here already.
  template <class Make>
  void use(Device device, Make make) {
    if (backend_ && device == device_) return;
    backend_ = make();
    device_ = device;
  }

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] Backend* operator->() const { return backend_.get(); }
  [[nodiscard]] Backend& operator*() const { return *backend_; }

  /// If `work` throws, the back end is destroyed. Destroying it waits for the work still on the device, which
  /// may be reading the caller's images.
  template <class Work>
  auto run(Work work) try {
    return work(*backend_);
  } catch (...) {
    backend_.reset();
    throw;
  }

 private:
  Device device_;
  std::unique_ptr<Backend> backend_;
};

}  // namespace subpix

// Memory for whole planes and volumes, which a short run touches only once or twice.
#pragma once

#include "core/buffer.h"

namespace subpix::lapped {

/// Zeros that only grow, as a Buffer's do. A large block is whole huge pages, which the system clears when a
/// thread first touches each. Faulting small pages in and clearing them again took a third of a small run.
class ZeroedMemory {
 public:
  /// Growing discards the contents.
  void* reserve(Index bytes);

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(void* start) const;
  };

  Buffer<char> small_;
  std::unique_ptr<void, Unmap> mapping_{nullptr, Unmap{0}};
  void* data_ = nullptr;
  Index capacity_ = 0;
};

}  // namespace subpix::lapped

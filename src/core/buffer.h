// Scratch memory for SIMD kernels.
#pragma once

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <new>

#include "subpix/geometry.h"

namespace subpix {

/// The number of floats in the widest vector that our kernels use. Rows padded to this suit every instruction
/// set.
inline constexpr Index kMaxLanes = 16;

/// Asks the system to back the memory with huge pages. Kernels walk down columns, and with small pages each
/// row of a wide plane would miss the TLB.
void prefer_huge_pages(void* memory, std::size_t bytes);

/// Aligned memory that only grows. Growing discards the contents and leaves zeros, so a kernel that reads
/// past the end of a row never meets uninitialised memory.
template <class T>
class Buffer {
 public:
  T* reserve(Index count) {
    if (count > capacity_) {
      data_.reset();
      capacity_ = 0;
      data_ = hwy::AllocateAligned<T>(static_cast<std::size_t>(count));
      if (!data_) throw std::bad_alloc();
      prefer_huge_pages(data_.get(), static_cast<std::size_t>(count) * sizeof(T));
      std::fill_n(data_.get(), count, T{});
      capacity_ = count;
    }
    return data_.get();
  }

  [[nodiscard]] T* data() const { return data_.get(); }

 private:
  hwy::AlignedFreeUniquePtr<T[]> data_;
  Index capacity_ = 0;
};

}  // namespace subpix

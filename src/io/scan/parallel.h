// Work on many files at once.
#pragma once

#include <tbb/parallel_for.h>

#include <atomic>
#include <exception>
#include <mutex>

#include "subpix/geometry.h"

namespace subpix::io {

/// Calls `work(k)` for each k below `count`, in the caller's arena. Of several failures it throws that of the
/// least k, so that every run names the same file.
template <class Work>
void for_each_file(Index count, const Work& work) {
  std::mutex mutex;
  std::atomic<Index> failed = count;
  std::exception_ptr failure;
  tbb::parallel_for(Index{0}, count, [&](Index k) {
    try {
      if (k < failed) work(k);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (k > failed) return;
      failed = k;
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace subpix::io

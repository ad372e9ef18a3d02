#include "io/scan/parallel.h"

#include <tbb/parallel_for.h>

#include <atomic>
#include <exception>
#include <mutex>

namespace subpix::io {

void for_each_file(Index count, const std::function<void(Index)>& work) {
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

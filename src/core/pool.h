// Lends costly scratch objects to whichever thread needs one.
#pragma once

#include <tbb/concurrent_queue.h>

#include <memory>
#include <span>

namespace subpix {

template <class T>
class Pool {
 public:
  /// The items stay the caller's. None may be on loan.
  void reset(std::span<T> items) {
    idle_.clear();
    for (T& item : items) idle_.push(&item);
  }

  /// Calls `use` with the item that has been idle longest, waiting for one if need be.
  template <class Use>
  void lend(Use use) {
    T* item = nullptr;
    idle_.pop(item);
    const auto give_back = [this](T* lent) { idle_.push(lent); };
    const std::unique_ptr<T, decltype(give_back)> loan(item, give_back);
    use(*loan);
  }

 private:
  tbb::concurrent_bounded_queue<T*> idle_;
};

}  // namespace subpix

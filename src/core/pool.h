// Lends costly scratch objects to whichever thread needs one.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <span>

namespace subpix {

template <class T>
class Pool {
 public:
  /// Replaces the items, which the caller still owns. No item may be on loan during this call.
  void reset(std::span<T> items) {
    idle_.clear();
    for (T& item : items) idle_.push_back(&item);
  }

  /// Calls `use` with the item that has been idle longest, waiting for one if need be.
  template <class Use>
  void lend(Use use) {
    const auto give_back = [this](T* lent) {
      const std::lock_guard lock(mutex_);
      idle_.push_back(lent);
      returned_.notify_one();
    };
    const std::unique_ptr<T, decltype(give_back)> loan(take(), give_back);
    use(*loan);
  }

 private:
  T* take() {
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [this] { return !idle_.empty(); });
    T* item = idle_.front();
    idle_.pop_front();
    return item;
  }

  std::mutex mutex_;
  std::condition_variable returned_;
  std::deque<T*> idle_;
};

}  // namespace subpix

// Counts a job's work from any thread, tells the caller, and stops the job when the caller asks.
#pragma once

#include <atomic>
#include <chrono>
#include <cmath>
#include <mutex>

#include "subpix/error.h"
#include "subpix/execution.h"

namespace subpix {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The progress callback for a stage that advances `whole` from the share `from` to the share `to`.
inline Progress part_of(const Progress& whole, double from, double to) {
  if (!whole) return {};
  return [&whole, from, to](double done) { return whole(std::lerp(from, to, done)); };
}

/// Every call throws Cancelled once the caller has asked to stop.
class Watch {
 public:
  Watch(const Progress& progress, Index total) : progress_(progress), total_(total) {}

  /// Counts finished work, which may be none, and reports if a while has passed. It takes about 50 ns.
  void advance(Index work) {
    if (!progress_) return;
    if (work > 0) done_ += work;
    if (cancelled_) throw Cancelled();
    if (Clock::now() < due_.load()) return;
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) tell();
  }

  void report() {
    if (!progress_) return;
    const std::lock_guard lock(mutex_);
    tell();
  }

 private:
  static constexpr std::chrono::milliseconds kInterval{100};

  void tell() {
    due_ = Clock::now() + kInterval;
    if (cancelled_ || !progress_(static_cast<double>(done_) / static_cast<double>(total_))) {
      cancelled_ = true;
      throw Cancelled();
    }
  }

  const Progress& progress_;
  Index total_;
  std::atomic<Index> done_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::atomic<Clock::time_point> due_ = Clock::now() + kInterval;
  std::mutex mutex_;
};

}  // namespace subpix

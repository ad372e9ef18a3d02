// Shows a job's progress, and cancels it on a signal.
#pragma once

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <string>

#include "subpix/execution.h"

namespace subpix::cli {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Decides what to show, and when. It reads no clock and prints nothing.
class ProgressText {
 public:
  enum class Style : std::uint8_t {
    none,
    bar,    ///< Redrawn in place, for a terminal.
    lines,  ///< A line now and then, for a log.
  };

  explicit ProgressText(Style style) : style_(style) {}

  /// What to print, often nothing, when the share `done` is complete after `seconds`.
  [[nodiscard]] std::string update(double done, double seconds);
  /// What erases the bar.
  [[nodiscard]] std::string finish() const;

 private:
  Style style_;
  double shown_at_ = 0;  ///< Seconds; 0 if never.
};

/// While one lives, Ctrl-C and the like cancel the job through its callback rather than end the process. Make
/// it before the outputs and their work folders, so that they are removed before it goes.
class ProgressMeter {
 public:
  /// With a `host`, it only passes the progress on, and leaves signals alone.
  explicit ProgressMeter(bool quiet, Progress host = {});
  ~ProgressMeter();
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;

  /// For a job that makes up the part of the whole between `from` and `to`.
  [[nodiscard]] Progress callback(double from = 0, double to = 1);

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

  Progress host_;
  Stopwatch stopwatch_;
  ProgressText text_;
  std::array<void (*)(int), kSignals.size()> earlier_handlers_{};
};

/// Ends the process by the signal that a ProgressMeter caught, if any: a shell's loop stops only for a child
/// that died so.
void raise_caught_signal();

}  // namespace subpix::cli

// Shows a job's progress, and cancels it on a signal.
#pragma once

#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <optional>
#include <string>

namespace subpix::cli {

/// Decides what to show, and when. It reads no clock and prints nothing.
class ProgressText {
 public:
  enum class Style : std::uint8_t {
    none,
    bar,    ///< A bar is redrawn in place, for a terminal.
    lines,  ///< A line is printed now and then, for a log.
  };

  explicit ProgressText(Style style) : style_(style) {}

  /// Returns what to print, often nothing, when the share `done` is complete after `seconds`.
  [[nodiscard]] std::string update(double done, double seconds);
  /// Returns what erases the bar.
  [[nodiscard]] std::string finish() const;

 private:
  Style style_;
  double shown_at_ = 0;  ///< The seconds at which something was last shown, or 0 if nothing has been.
};

/// From its first update to its end, Ctrl-C and the like cancel the job rather than end the process. A
/// workflow reports its progress before it creates a file, so a signal leaves none behind.
class ProgressMeter {
 public:
  explicit ProgressMeter(bool quiet);
  ~ProgressMeter();
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;

  /// Shows the share that is done, and returns false once a signal has been caught.
  [[nodiscard]] bool update(double done);

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

  std::optional<std::chrono::steady_clock::time_point> start_;  ///< The time of the first update.
  ProgressText text_;
  std::array<void (*)(int), kSignals.size()> earlier_handlers_{};
};

/// Ends the process by the signal that a ProgressMeter caught, if any: a shell's loop stops only for a child
/// that died so.
void raise_caught_signal();

}  // namespace subpix::cli

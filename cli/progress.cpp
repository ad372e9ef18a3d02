#include "progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>

namespace subpix::cli {
namespace {

// These three are in seconds. The delay keeps short runs from showing anything.
constexpr double kBarDelay = 0.5;
constexpr double kBarInterval = 0.1;
constexpr double kLineInterval = 10;
constexpr int kBarWidth = 30;

std::atomic<int> caught_signal{0};

void stop_now(int /*alarm*/) {
  std::signal(caught_signal, SIG_DFL);
  std::raise(caught_signal);
}

/// A stage that does not report, or a read that hangs, is not waited for. Work folders survive that.
void catch_signal(int number) {
  constexpr unsigned kPatienceSeconds = 3;
  if (caught_signal.exchange(number) != 0) return;
  std::signal(SIGALRM, stop_now);
  alarm(kPatienceSeconds);
}

std::string time_left(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::ceil(std::min(seconds, 1e9)));
  if (whole < 60) return fmt::format("{} s left", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s left", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min left", whole / 3600, whole / 60 % 60);
}

ProgressText::Style style_for(bool quiet) {
  if (quiet) return ProgressText::Style::none;
  return isatty(STDERR_FILENO) != 0 ? ProgressText::Style::bar : ProgressText::Style::lines;
}

}  // namespace

std::string ProgressText::update(double done, double seconds) {
  if (style_ == Style::none || done <= 0 || done >= 1) return "";
  // A log's lines thin out, so that a run of hours leaves a few dozen.
  const double due = style_ == Style::bar ? std::max(kBarDelay, shown_at_ + kBarInterval)
                                          : shown_at_ + std::max(kLineInterval, shown_at_ / 5);
  if (seconds < due) return "";
  shown_at_ = seconds;

  const auto percent = static_cast<int>(100 * done);
  const std::string left = time_left(seconds * (1 - done) / done);
  if (style_ == Style::lines) return fmt::format("subpix: {}% done, {}\n", percent, left);
  const std::string bar(static_cast<std::size_t>(done * kBarWidth), '#');
  return fmt::format("\r[{:.<{}}] {:2}%  {}\x1b[K", bar, kBarWidth, percent, left);
}

std::string ProgressText::finish() const {
  return style_ == Style::bar && shown_at_ > 0 ? "\r\x1b[K" : "";
}

ProgressMeter::ProgressMeter(bool quiet) : text_(style_for(quiet)) {}

ProgressMeter::~ProgressMeter() {
  if (!start_) return;
  std::fputs(text_.finish().c_str(), stderr);
  for (std::size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], earlier_handlers_[i]);
}

bool ProgressMeter::update(double done) {
  const auto now = std::chrono::steady_clock::now();
  if (!start_) {
    start_ = now;
    for (std::size_t i = 0; i < kSignals.size(); ++i) {
      earlier_handlers_[i] = std::signal(kSignals[i], catch_signal);
      // A signal that was ignored, as under nohup, stays ignored.
      if (earlier_handlers_[i] == SIG_IGN) std::signal(kSignals[i], SIG_IGN);
    }
  }
  std::fputs(text_.update(done, std::chrono::duration<double>(now - *start_).count()).c_str(), stderr);
  return caught_signal == 0;
}

void raise_caught_signal() {
  if (caught_signal != 0) std::raise(caught_signal);
}

}  // namespace subpix::cli

// What every workflow has while it runs: its options, its share of the memory, a clock and its observer.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "subpix/image.h"
#include "subpix/io/decoder_limit.h"
#include "subpix/workflow/schema.h"

namespace subpix::workflow {

/// One value that a request gives an option, in place of its default.
struct GivenValue {
  const Option* option;
  Value value;
};

class Run {
 public:
  /// Throws InputError if an option is missing, or has a value that no front end would accept.
  Run(std::string job, Schema schema, const Request& request, Observer observer);

  /// The name under which outputs record the workflow, such as "offsets".
  [[nodiscard]] const std::string& job() const { return job_; }
  [[nodiscard]] const Schema& schema() const { return schema_; }
  /// The values that the request had when the run began, but for optional outputs that stay in memory.
  [[nodiscard]] const std::vector<GivenValue>& given() const { return given_; }
  /// Its memory is the job's share of the request's limit.
  [[nodiscard]] const Execution& execution() const { return execution_; }
  /// Returns the seconds since the run began.
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

  /// A GPU that the request names starts as the run begins. Returns the seconds that this has taken so far.
  [[nodiscard]] double gpu_start_seconds() const;
  /// Decodes the top of compressed images for as long as that GPU is still starting.
  void decode_while_gpu_starts(const std::vector<const ImageSource*>& images) const;

  /// Tells the observer that files are about to be created, so that it can be ready to cancel the run
  /// cleanly.
  void begin_writing() const;
  /// Returns the callback for a step that makes up the part of the run between the shares `from` and `to`.
  [[nodiscard]] Progress progress(double from = 0, double to = 1) const;

  /// Calls `work` on this thread. Any loops in it, such as those that decode an input, keep to the request's
  /// threads.
  void within_threads(const std::function<void()>& work) const;

  /// Tells the observer what is left, and throws the exception that is being handled.
  [[noreturn]] void notify_and_rethrow() const;

  Leftovers leftovers;

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  std::shared_future<double> gpu_ready_;  ///< The seconds at which the GPU was ready.
  std::string job_;
  Schema schema_;
  std::vector<GivenValue> given_;
  Observer observer_;
  Index memory_limit_;
  Execution execution_;
  io::DecoderLimit decoders_;
};

/// Calls `work` with its own copy of the request, which it may complete, and with the run.
template <class AnyRequest, class Work>
auto perform(const char* job, AnyRequest request, const Observer& observer, Work work) {
  Run run(job, schema_of(request), request, observer);
  try {
    std::optional<decltype(work(request, run))> result;
    run.within_threads([&] { result.emplace(work(request, run)); });
    return std::move(result).value();
  } catch (...) {
    run.notify_and_rethrow();
  }
}

}  // namespace subpix::workflow

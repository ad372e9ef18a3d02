#include "workflow/run/run.h"

#include <tbb/task_arena.h>

#include <algorithm>

#include "core/gpu.h"
#include "core/parallel.h"
#include "core/resources.h"
#include "io/raster/pixels/decoding_ahead.h"
#include "subpix/memory.h"

namespace subpix::workflow {
namespace {

// Of the memory limit, the job's buffers get a half and the decoders of inputs a quarter. The last quarter is
// for the program, and for what the allocator holds back.
constexpr Index kJobShareDivisor = 2;
constexpr Index kDecoderShareDivisor = 4;

/// A C++ caller fills in a request directly, so each value is passed through its option's checks here.
std::vector<GivenValue> checked_values(const Schema& schema) {
  std::vector<GivenValue> all;
  for (const Option& option : schema) {
    if (option.required && option.given().empty()) throw OptionError(option.name, "is required");
    for (Value& value : option.given()) {
      auto* input = std::get_if<io::Input>(&value.content);
      auto* output = std::get_if<io::Output>(&value.content);
      // What is in memory needs a name too, since an empty one means that there is nothing.
      if (input != nullptr && input->empty()) input->name = '<' + option.name + '>';
      if (output != nullptr && output->empty()) output->name = '<' + option.name + '>';
      if (!option.repeats) option.set(value);
      if (output == nullptr || output->store == nullptr || option.required) all.push_back({&option, value});
    }
  }
  return all;
}

}  // namespace

Run::Run(std::string job, Schema schema, const Request& request, Observer observer)
    : gpu_ready_(request.device.kind != Device::Kind::cuda || gpu::started()
                     ? std::shared_future<double>()
                     : std::async(std::launch::async,
                                  [this, index = request.device.index] {
                                    // The job itself reports a GPU that cannot be used.
                                    std::ignore = gpu::usable(index);
                                    return seconds();
                                  })),
      job_(std::move(job)),
      schema_(std::move(schema)),
      given_(checked_values(schema_)),
      observer_(std::move(observer)),
      memory_limit_(request.memory_limit > 0 ? request.memory_limit : usable_memory() / 4 * 3),
      execution_{request.device, request.threads, std::max<Index>(memory_limit_ / kJobShareDivisor, 1)},
      decoders_(memory_limit_ / kDecoderShareDivisor) {}

double Run::gpu_start_seconds() const {
  if (!gpu_ready_.valid()) return 0;
  return gpu_ready_.wait_for(std::chrono::seconds(0)) == std::future_status::ready ? gpu_ready_.get()
                                                                                   : seconds();
}

void Run::decode_while_gpu_starts(const std::vector<const ImageSource*>& images) const {
  if (!gpu_ready_.valid()) return;
  const auto starting = [this] {
    return gpu_ready_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  };
  // One core is left to the driver.
  const int threads = thread_count(execution_);
  tbb::task_arena(std::clamp(cpu_info().threads - 1, 1, threads)).execute([&] {
    parallel_each(std::ssize(images), [&](Index k) { io::decode_ahead(*images[k], starting); });
  });
}

void Run::within_threads(const std::function<void()>& work) const {
  tbb::task_arena(thread_count(execution_)).execute(work);
}

void Run::begin_writing() const {
  if (!progress()(0)) throw Cancelled();
}

Progress Run::progress(double from, double to) const {
  return [this, from, to](double done) {
    return !observer_.progress || observer_.progress(from + done * (to - from));
  };
}

void Run::notify_and_rethrow() const {
  if (observer_.on_failure) observer_.on_failure(leftovers);
  try {
    throw;
  } catch (const TooLittleMemory& lack) {
    // The job knows only of its share, but the caller must be told what limit to ask for.
    throw TooLittleMemory(lack.purpose(), kJobShareDivisor * (execution_.memory + lack.shortfall()),
                          memory_limit_);
  }
}

}  // namespace subpix::workflow

// Dense offsets on arrays in memory. compare.py times whole runs from files, beside the peers.
#include <fmt/format.h>

#include <map>
#include <optional>
#include <tuple>

#include "register.h"
#include "subpix/offsets.h"
#include "support/images.h"

namespace subpix::test {
namespace {

constexpr Index kStandardSide = 7752;

enum class Place : std::uint8_t { cpu, cuda_from_host, cuda_resident };

struct Case {
  Place place;
  Index side;
  OffsetsOptions options;
  int threads = 0;
  SceneOptions scene{.shift = {3.3, -2.6}};  ///< Its size is `side`.
};

template <class T>
const Pair<T>& pair_for(const Case& job) {
  static std::map<std::tuple<Index, double, double>, Pair<T>> made;
  SceneOptions scene = job.scene;
  scene.size = {job.side, job.side};
  return made.try_emplace({job.side, scene.coherence, scene.flow}, scene).first->second;
}

template <class T>
void measure(benchmark::State& state, const Case& job) {
  const Pair<T>& pair = pair_for<T>(job);
  ImageView reference = pair.reference.view();
  ImageView secondary = pair.secondary.view();
  std::optional<DeviceCopy> copies[2];
  if (job.place == Place::cuda_resident) {
    reference = copies[0].emplace(reference).view();
    secondary = copies[1].emplace(secondary).view();
  }
  const Device device{job.place == Place::cpu ? Device::Kind::cpu : Device::Kind::cuda};
  OffsetsPlan plan(pair.reference.size, job.options, {device, job.threads});
  // The first run allocates the plan's buffers.
  OffsetsSummary summary = plan.run(reference, secondary).summary;
  for ([[maybe_unused]] auto turn : state) summary = plan.run(reference, secondary).summary;

  const auto windows = static_cast<double>(plan.grid().count.area());
  state.counters["windows"] = {windows, benchmark::Counter::kIsIterationInvariantRate};
  state.counters["measured"] = static_cast<double>(summary.count(Status::measured)) / windows;
  state.SetLabel(std::string(to_string(summary.correlator)));
}

void add(const std::string& name, const Case& job) {
  add_benchmark(name, job.scene.pattern == Pattern::speckle ? measure<Complex64> : measure<float>, job);
}

/// Rigid windows, matched by their amplitudes with no filter, which is the work that the peers do.
OffsetsOptions square(Index window, Index search, Index step) {
  OffsetsOptions options;
  options.window = {window, window};
  options.search = {search, search};
  options.step = {step, step};
  options.passes = 1;
  options.method = Method::amplitude;
  options.prefilters = {};
  return options;
}

/// The same jobs by each correlator, and by the cost model's choice.
void add_correlators(const std::string& device, Place place, Index side) {
  constexpr Index kShapes[][3] = {{16, 4, 8},    {32, 8, 16},    {32, 20, 32},   {64, 8, 32},   {64, 20, 32},
                                  {64, 20, 64},  {64, 16, 15},   {128, 32, 64},  {128, 64, 75}, {256, 8, 100},
                                  {64, 128, 64}, {256, 64, 128}, {256, 128, 256}};
  for (const auto& [window, search, step] : kShapes) {
    for (const Correlator correlator : {Correlator::direct, Correlator::fft, Correlator::automatic}) {
      OffsetsOptions options = square(window, search, step);
      options.correlator = correlator;
      add(fmt::format("correlator/{}/{},{},{}/{}", device, window, search, step, to_string(correlator)),
          {place, side, options, place == Place::cpu ? 1 : 0});
    }
  }
}

/// What the defaults cost, and each choice on its own, beside the plain job on the same scene.
void add_modes(const std::string& device, Place place, Index side) {
  const OffsetsOptions plain = square(64, 20, 32);
  const auto mode = [&](const char* name, const SceneOptions& scene, const OffsetsOptions& options) {
    add(fmt::format("mode/{}/{}", device, name), {place, side, options, place == Place::cpu ? 1 : 0, scene});
  };
  const SceneOptions glacier{.shift = {3.3, -2.6}, .flow = 8};
  mode("plain", glacier, plain);
  mode("defaults", glacier, {});
  OffsetsOptions options = plain;
  options.auto_search = true;
  mode("auto", glacier, options);
  options = plain;
  options.passes = 3;
  mode("passes", glacier, options);
  options = plain;
  options.method = Method::coherent;
  mode("coherent", glacier, options);
  options = square(32, 20, 32);
  options.larger_windows = {{64, 64}, {128, 128}};
  mode("windows", glacier, options);

  options = plain;
  mode("unrelated_defaults", {.coherence = 0}, {});
  mode("unrelated", {.coherence = 0}, options);
  options.second_search = false;
  mode("unrelated_once", {.coherence = 0}, options);

  const SceneOptions optical{.pattern = Pattern::texture, .shift = {3.3, -2.6}};
  mode("real", optical, plain);
  mode("real_defaults", optical, {});
  for (const Prefilter filter : {Prefilter::log, Prefilter::destripe, Prefilter::highpass, Prefilter::wallis,
                                 Prefilter::gradient, Prefilter::despike, Prefilter::smooth}) {
    options = plain;
    options.prefilters = {filter};
    mode(std::string(to_string(filter)).c_str(), optical, options);
  }
}

[[maybe_unused]] const bool kRegistered = [] {
  const OffsetsOptions plain = square(64, 20, 32);
  add("standard/cpu/one_thread", {Place::cpu, kStandardSide, plain, 1});
  add("standard/cpu/all_threads", {Place::cpu, kStandardSide, plain});
  add("standard/cuda/from_host", {Place::cuda_from_host, kStandardSide, plain});
  add("standard/cuda/resident", {Place::cuda_resident, kStandardSide, plain});

  add_correlators("cpu", Place::cpu, 1536);
  add_correlators("cuda", Place::cuda_resident, 4096);

  add_modes("cpu", Place::cpu, 3072);
  add_modes("cuda", Place::cuda_resident, 6144);

  OffsetsOptions fine = square(32, 8, 2);
  add("fine_grid/plain", {Place::cpu, 1024, fine});
  fine.outlier_threshold = 3;
  fine.fill = true;
  add("fine_grid/filtered", {Place::cpu, 1024, fine});
  return true;
}();

}  // namespace
}  // namespace subpix::test

// Resampling arrays in memory. compare_resample.py sets the first of these beside the peers.
#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <map>

#include "register.h"
#include "subpix/resample.h"
#include "support/images.h"

namespace subpix::test {
namespace {

struct Case {
  Device::Kind device;
  ResampleOptions options;
  double doppler = 0;  ///< The scene's Doppler centroid, in cycles per row.
  double doppler_rate = 0;
};

/// The same smooth field as resamplers.py's.
Image<float> wave(Index side, float mean, float per_row, float per_col) {
  Image<float> offsets({side, side});
  offsets.edit(offsets.all(), [&](float& value, Index row, Index col) {
    value = mean + 2 * std::sin(per_row * static_cast<float>(row) + per_col * static_cast<float>(col));
  });
  return offsets;
}

void measure(benchmark::State& state, const Case& job) {
  const bool on_gpu = job.device == Device::Kind::cuda;
  const Index side = on_gpu ? 8192 : 4096;
  static std::map<std::tuple<Index, double, double>, Image<Complex64>> scenes;
  const Scene scene({.size = {side, side}, .doppler = job.doppler, .doppler_rate = job.doppler_rate});
  const Image<Complex64>& image =
      scenes.try_emplace({side, job.doppler, job.doppler_rate}, scene.reference()).first->second;
  const Image<float> down = wave(side, 3.3F, 1 / 900.0F, 1 / 700.0F);
  const Image<float> across = wave(side, -2.6F, 1 / 800.0F, 1 / 500.0F);
  Image<Complex64> result(image.size);

  std::deque<DeviceCopy> copies;
  const auto placed = [&](const ImageView& host) { return on_gpu ? copies.emplace_back(host).view() : host; };
  const ImageView inputs[]{placed(image.view()), placed(down.view()), placed(across.view())};
  const OutputView out = on_gpu
                             ? OutputView(static_cast<Complex64*>(copies.emplace_back(result.view()).data()),
                                          image.size, Memory::device)
                             : OutputView(result.pixels.data(), image.size);
  ResamplePlan plan(image.size, job.options, {{job.device}, on_gpu ? 0 : 1});
  const Warp warp{{}, &inputs[1], &inputs[2]};
  plan.run(inputs[0], warp, out);  // The first run allocates the plan's buffers.
  for ([[maybe_unused]] auto turn : state) plan.run(inputs[0], warp, out);
  state.counters["pixels"] = {static_cast<double>(image.size.area()),
                              benchmark::Counter::kIsIterationInvariantRate};
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const Device::Kind device : {Device::Kind::cpu, Device::Kind::cuda}) {
    const auto add = [&](const std::string& group, const std::string& name, const Case& job) {
      add_benchmark(fmt::format("{}/{}/{}", group, device == Device::Kind::cpu ? "cpu" : "cuda", name),
                    measure, job);
    };
    constexpr Offset kBandwidth{0.8, 0.8};
    add("resample", "baseband_given", {device, {{}, kBandwidth, 0}});
    add("resample", "baseband_found", {device, {}});
    add("resample", "doppler_given", {device, {{}, kBandwidth, 0.3}, 0.3});
    add("resample", "tops_found", {device, {}, 0, 0.0072});

    using enum KernelType;
    for (const KernelOptions& kernel : std::vector<KernelOptions>{{nearest},
                                                                  {bilinear},
                                                                  {bicubic},
                                                                  {spline},
                                                                  {sinc},
                                                                  {optimal, 4},
                                                                  {optimal},
                                                                  {optimal, 16},
                                                                  {optimal, 32}}) {
      add("kernel", fmt::format("{},{}", to_string(kernel.type), Kernel(kernel).taps()),
          {device, {kernel, kBandwidth, 0}});
    }
  }
  return true;
}();

}  // namespace
}  // namespace subpix::test

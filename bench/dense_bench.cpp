// A disparity for every pixel, at the size for which libSGM publishes its times. compare_disparity.py times
// the whole command beside OpenCV's SGBM.
#include <cmath>

#include "disparity/dense/matcher.h"
#include "register.h"

namespace subpix::test {
namespace {

constexpr Size kRoadFrame{440, 1024};

/// Random dots on a ground whose disparity grows from 10 to 120.
dense::Picture ground(bool right) {
  dense::Picture picture(kRoadFrame);
  for (Index row = 0; row < kRoadFrame.rows; ++row) {
    for (Index col = 0; col < kRoadFrame.cols; ++col) {
      auto bits = static_cast<std::uint64_t>(row / 2 * 10007 + (col + (right ? 10 + row / 4 : 0)) / 2 + 1);
      for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 29U)) * 0xbf58476d1ce4e5b9U;
      picture.row(row)[col] = static_cast<float>(bits >> 58U);
    }
  }
  picture.extend();
  return picture;
}

/// From pictures on the device to a map on the device, with 128 levels, the cross-check and any refinement.
void match_pixels(benchmark::State& state, const Execution& execution, bool refine) {
  const dense::Picture pictures[] = {ground(false), ground(true)};
  const dense::View views[] = {{&pictures[0], {0, 0}}, {&pictures[1], {0, 1}}};
  lapped::Session session(execution);
  session.choose(0, {});
  session.run([&](lapped::Workspace& workspace) {
    dense::Matcher matcher(workspace, session.device(), views);
    const auto match = [&] {
      matcher.match({{0, 127}, refine});
      workspace.backend->finish();
    };
    match();  // The first match allocates.
    for ([[maybe_unused]] auto turn : state) match();
    state.counters["error"] = std::abs(matcher.take().disparity.row(202)[600] - 60);
  });
}

/// All of a plan's run, from the host's memory to the host's memory.
void pixel_plan(benchmark::State& state, const Execution& execution) {
  const dense::Picture pictures[] = {ground(false), ground(true)};
  const ImageView images[] = {pictures[0].view(), pictures[1].view()};
  const Camera cameras[] = {{{{&images[0]}}, {0, 0}}, {{{&images[1]}}, {0, 1}}};
  DisparityPlan plan({.range = DisparityRange{2, 125}, .step = 1}, execution);
  DisparityResult result = plan.run(cameras);
  for ([[maybe_unused]] auto turn : state) result = plan.run(cameras);
  state.counters["matched"] =
      static_cast<double>(result.summary.matched) / static_cast<double>(kRoadFrame.area());
}

[[maybe_unused]] const bool kDenseRegistered = [] {
  for (const auto& [name, kind] : {std::pair{"cpu", Device::Kind::cpu}, {"cuda", Device::Kind::cuda}}) {
    add_benchmark(std::string("match_pixels/") + name + "/refined", match_pixels, Execution{{kind}}, true);
    add_benchmark(std::string("match_pixels/") + name + "/unrefined", match_pixels, Execution{{kind}}, false);
    add_benchmark(std::string("pixel_plan/") + name, pixel_plan, Execution{{kind}});
  }
  return true;
}();

}  // namespace
}  // namespace subpix::test

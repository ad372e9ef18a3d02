// Measures the disparity of a simulated wall.
#include <subpix/disparity.h>
#include <subpix/error.h>
#include <subpix/simulate.h>

#include <cstdio>

int main() try {
  // What is near lies further left in the right image.
  const subpix::Scene wall(
      {.size = {192, 256}, .pattern = subpix::Pattern::texture, .coherence = 0.99, .shift = {0, -7.3}});
  const subpix::ImageSource& left = wall.reference();
  const subpix::ImageSource& right = wall.secondary();

  const subpix::Camera cameras[] = {{.shot = {{&left}}}, {.shot = {{&right}}, .offset = {0, 1}}};
  subpix::DisparityPlan plan({.range = subpix::DisparityRange{0, 16}});
  const subpix::DisparityResult result = plan.run(cameras);

  std::printf("The wall has a disparity of %.1f px.\n", result.summary.median);
} catch (const subpix::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

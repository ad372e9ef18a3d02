#include "simulate_pair.h"

#include <fmt/format.h>

#include <optional>

#include "files.h"
#include "progress.h"
#include "subpix/io/image_file.h"
#include "summary.h"

namespace subpix::cli {

void PairSimulation::declare(Flags& flags) {
  flags.group("A pair");
  flags.add("--truth", "FILE", truth_path, "Also write each pixel's offset, as bands down and across");
  flags.add_choice("--pattern", {Pattern::speckle, Pattern::texture}, options.pattern,
                   "Radar (complex64) or optical (float32)");
  flags.add("--coherence", "VALUE", options.coherence, "The correlation of the aligned images, 0 to 1");
  flags.add("--doppler", "CYCLES", options.doppler, "The speckle's carrier at the middle row, per row");
  flags.add("--doppler-rate", "CYCLES", options.doppler_rate,
            "Its change per row; Sentinel-1's TOPS has 0.0072");

  flags.group("A pair's motion, in pixels (the two add up)");
  flags.add("--shift", "DOWN,ACROSS", options.shift, "Moves the whole scene");
  flags.add("--flow", "SPEED", options.flow, "The top speed of a glacier that winds down the image");
}

Summary PairSimulation::run(const Common& common) const {
  check_outputs({reference_path.path(), secondary_path.path(), truth_path.path()}, common.overwrite);
  const Stopwatch stopwatch;
  write(Scene(options), common);
  return summarise(stopwatch.seconds());
}

void PairSimulation::write(const Scene& scene, const Common& common) const {
  ProgressMeter meter(common.quiet, common.progress);
  io::ImageWriter reference(reference_path, {scene.reference().info()}, common.overwrite);
  io::ImageWriter secondary(secondary_path, {scene.secondary().info()}, common.overwrite);
  std::optional<io::ImageWriter> truth;
  if (!truth_path.empty())
    truth.emplace(truth_path, io::ImageHeader{scene.truth_down().info(), {{"down"}, {"across"}}},
                  common.overwrite);

  const double images = truth ? 0.9 : 1;  // Their share of the time.
  reference.copy(0, scene.reference(), common.execution, meter.callback(0, images / 2));
  secondary.copy(0, scene.secondary(), common.execution, meter.callback(images / 2, images));
  if (truth) {
    truth->copy(0, scene.truth_down(), common.execution, meter.callback(images, (1 + images) / 2));
    truth->copy(1, scene.truth_across(), common.execution, meter.callback((1 + images) / 2, 1));
  }

  reference.commit();
  secondary.commit();
  if (truth) truth->commit();
}

Summary PairSimulation::summarise(double seconds) const {
  Summary summary(fmt::format("Wrote {} and {}", reference_path.name, secondary_path.name));
  summary.add_line("scene", fmt::format("{}x{} pixels of {}, coherence {}", options.size.rows,
                                        options.size.cols, to_string(options.pattern), options.coherence));
  if (options.shift != Offset{} || options.flow == 0) summary.add_line("shift", in_words(options.shift, 3));
  if (options.flow != 0) summary.add_line("glacier", fmt::format("up to {} px", options.flow));
  if (!truth_path.empty()) summary.add_line("truth", truth_path.name);
  summary.add_line("time", fmt::format("{:.2f} s", seconds));
  summary.json = {{"reference", reference_path.name},
                  {"secondary", secondary_path.name},
                  {"truth", truth_path.empty() ? Json() : Json(truth_path.name)},
                  {"size", to_json(options.size)},
                  {"pattern", to_string(options.pattern)},
                  {"coherence", options.coherence},
                  {"shift", to_json(options.shift)},
                  {"flow", options.flow},
                  {"doppler", options.doppler},
                  {"doppler_rate", options.doppler_rate},
                  {"seed", options.seed},
                  {"seconds", seconds}};
  return summary;
}

}  // namespace subpix::cli

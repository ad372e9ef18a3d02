#include "subpix/simulate.h"

#include <fmt/format.h>

#include <optional>

#include "command.h"
#include "files.h"
#include "progress.h"
#include "subpix/io/image_file.h"
#include "summary.h"

namespace subpix::cli {
namespace {

class SimulateCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {
        "simulate", "Make a pair of images whose motion is known exactly",
        "Names that end in .tif or .tiff give GeoTIFF, and others flat binary with an ENVI header. The same\n"
        "flags always give the same pixels. This command always runs on the CPU."};
  }

  void declare(Flags& flags) override {
    flags.add_positional("REF", reference_, "The reference image to write");
    flags.add_positional("SEC", secondary_, "The secondary image to write");
    flags.add("--truth", "FILE", truth_, "Also write each pixel's offset, as bands down and across");

    flags.group("Scene");
    flags.add("--size", "N|ROWSxCOLS", options_.size, "In pixels");
    flags.add_choice("--pattern", {Pattern::speckle, Pattern::texture}, options_.pattern,
                     "Radar (complex64) or optical (float32)");
    flags.add("--coherence", "VALUE", options_.coherence, "The correlation of the aligned images, 0 to 1");
    flags.add("--doppler", "CYCLES", options_.doppler, "The speckle's carrier at the middle row, per row");
    flags.add("--doppler-rate", "CYCLES", options_.doppler_rate,
              "Its change per row; Sentinel-1's TOPS has 0.0072");
    flags.add("--seed", "N", options_.seed, "Chooses the random pattern");

    flags.group("Motion, in pixels (the two add up)");
    flags.add("--shift", "DOWN,ACROSS", options_.shift, "Moves the whole scene");
    flags.add("--flow", "SPEED", options_.flow, "The top speed of a glacier that winds down the image");
  }

  [[nodiscard]] Summary run(const Common& common) override {
    check_outputs({reference_, secondary_, truth_}, common.overwrite);
    const Stopwatch stopwatch;
    write(Scene(options_), common);
    return summarise(stopwatch.seconds());
  }

 private:
  /// No file takes its name until all are complete.
  void write(const Scene& scene, const Common& common) const {
    ProgressMeter meter(common.quiet);
    io::ImageWriter reference(reference_, {scene.reference().info()}, common.overwrite);
    io::ImageWriter secondary(secondary_, {scene.secondary().info()}, common.overwrite);
    std::optional<io::ImageWriter> truth;
    if (!truth_.empty())
      truth.emplace(truth_, io::ImageHeader{scene.truth_down().info(), {{"down"}, {"across"}}},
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

  [[nodiscard]] Summary summarise(double seconds) const {
    Summary summary(fmt::format("Wrote {} and {}", reference_, secondary_));
    summary.add_line("scene",
                     fmt::format("{}x{} pixels of {}, coherence {}", options_.size.rows, options_.size.cols,
                                 to_string(options_.pattern), options_.coherence));
    if (options_.shift != Offset{} || options_.flow == 0)
      summary.add_line("shift", in_words(options_.shift, 3));
    if (options_.flow != 0) summary.add_line("glacier", fmt::format("up to {} px", options_.flow));
    if (!truth_.empty()) summary.add_line("truth", truth_);
    summary.add_line("time", fmt::format("{:.2f} s", seconds));
    summary.json = {{"reference", reference_},
                    {"secondary", secondary_},
                    {"truth", truth_.empty() ? Json() : Json(truth_)},
                    {"size", to_json(options_.size)},
                    {"pattern", to_string(options_.pattern)},
                    {"coherence", options_.coherence},
                    {"shift", to_json(options_.shift)},
                    {"flow", options_.flow},
                    {"doppler", options_.doppler},
                    {"doppler_rate", options_.doppler_rate},
                    {"seed", options_.seed},
                    {"seconds", seconds}};
    return summary;
  }

  SceneOptions options_;
  std::string reference_;
  std::string secondary_;
  std::string truth_;
};

}  // namespace

std::unique_ptr<Command> simulate_command() {
  return std::make_unique<SimulateCommand>();
}

}  // namespace subpix::cli

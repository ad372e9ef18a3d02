#include "subpix/correct.h"

#include <fmt/format.h>

#include "command.h"
#include "progress.h"
#include "shot_files.h"
#include "summary.h"

namespace subpix::cli {
namespace {

class CorrectCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {
        "correct", "Remove a lens's blur and colour fringing, and demosaic",
        "PSFS holds point-spread functions of 15x15 pixels side by side, each for the middle of its share "
        "of\n"
        "the frame, in one band or one for each colour. An off-centre one moves its colour back into place."};
  }

  void declare(Flags& flags) override {
    flags.add_positional("IMAGE", image_, "Grey, colour or a raw mosaic: anything that GDAL opens");
    flags.add_output(output_, "In float32; a .tif gives GeoTIFF, and other names ENVI");
    flags.add("--psf", "PSFS", psf_, "The point-spread functions; without them a mosaic is only demosaiced");
    flags.add("--noise", "RATIO", options_.noise,
              "Noise over signal power, such as 0.004; less sharpens more [measured]");
    shot_.declare(flags);
  }

  [[nodiscard]] Summary run(const Common& common) override {
    if (psf_.empty() && !shot_.bayer) throw InputError("give --psf, --bayer or both");
    if (psf_.empty() && options_.noise) throw OptionError("noise", "has no effect without --psf");
    check_outputs(io::image_files(output_), common.overwrite);
    const Stopwatch stopwatch;
    const ShotFile image(image_, shot_);
    std::vector<io::Frame> inputs{image.frame()};
    std::optional<PsfFile> psfs;
    if (!psf_.empty()) {
      blame("psf", [&] { options_.psfs = psfs.emplace(psf_, image.shot().colours()).bands(); });
      inputs.push_back(psfs->frame());
    }
    protect_inputs(io::image_files(output_), inputs);
    CorrectPlan plan(options_, common.execution);

    ProgressMeter meter(common.quiet, common.progress);
    const io::ImageHeader header = image.header();
    io::ImageWriter writer(output_, header, common.overwrite);
    const CorrectSummary result =
        plan.run(image.shot(), sinks_of(writer, header.bands.size()), meter.callback());
    writer.commit();
    return summarise(header, result, stopwatch.seconds());
  }

 private:
  [[nodiscard]] Summary summarise(const io::ImageHeader& header, const CorrectSummary& result,
                                  double seconds) const {
    const Size size = header.info.size;
    Summary summary(fmt::format("{}: {} pixels, {}", output_.name, show(size),
                                header.bands.size() == 1 ? "grey" : "colour"));
    if (!psf_.empty()) {
      summary.add_line("kernels", fmt::format("from {} point-spread functions", show(result.nodes)));
      summary.add_line("noise ratio",
                       fmt::format("{:.2g}, {}", result.noise, options_.noise ? "given" : "measured"));
    }
    if (shot_.bayer) summary.add_line("demosaiced", to_string(*shot_.bayer));
    if (result.missing > 0) summary.add_line("missing", with_share(result.missing, size.area()));
    summary.add_line("device", in_words(result.device, result.threads));
    summary.add_line("time", fmt::format("{:.2f} s", seconds));
    summary.json = {{"output", output_.name},
                    {"size", to_json(size)},
                    {"bands", header.bands.size()},
                    {"nodes", to_json(result.nodes)},
                    {"noise", result.noise},
                    {"missing", result.missing},
                    {"device", to_string(result.device)},
                    {"threads", result.threads},
                    {"seconds", seconds}};
    return summary;
  }

  io::Input image_;
  io::Output output_;
  io::Input psf_;
  ShotFlags shot_;
  CorrectOptions options_;
};

}  // namespace

std::unique_ptr<Command> correct_command() {
  return std::make_unique<CorrectCommand>();
}

}  // namespace subpix::cli

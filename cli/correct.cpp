#include "subpix/correct.h"

#include <fmt/format.h>

#include "command.h"
#include "correct_summary.h"
#include "figures.h"
#include "progress.h"
#include "reporting.h"
#include "shot_files.h"
#include "summary.h"

namespace subpix::cli {
namespace {

void copy_as_float(const ImageSource& band, ImageSink& sink) {
  const Size size = band.info().size;
  for (Index row = 0; row < size.rows; ++row) {
    const std::vector<double> values = io::read_numbers(band, {row, 0, 1, size.cols});
    sink.write(row, 1, std::vector<float>(values.begin(), values.end()).data());
  }
}

class CorrectCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {
        "correct",
        "Remove a lens's blur and colour fringing, and demosaic",
        "PSFS holds point-spread functions of 15x15 pixels side by side, each for the middle of its share of "
        "the frame, in one band or one for each colour. An off-centre one moves its colour back into place.",
        {"subpix correct raw.tif --bayer RGGB --psf psfs.tif -o sharp.tif"}};
  }

  void declare(Flags& flags) override {
    flags.add_positional("IMAGE", image_, "Grey, colour or a raw mosaic: anything that GDAL opens");
    flags.add_output(output_, "In float32; a .tif gives GeoTIFF, and other names ENVI");
    report_.declare(flags, "the result");
    flags.group("Correction");
    flags.add("--psf", "PSFS", psf_, "The point-spread functions; without them a mosaic is only demosaiced");
    flags.add("--noise", "RATIO", options_.noise,
              "Noise over signal power, such as 0.004; less sharpens more [measured]");
    shot_.declare(flags);
  }

  [[nodiscard]] Summary run(const Common& common) override {
    if (psf_.empty() && !shot_.bayer) throw InputError("give --psf, --bayer or both");
    if (psf_.empty() && options_.noise) throw OptionError("noise", "has no effect without --psf");
    std::vector<std::string> outputs = io::image_files(output_);
    report_.add_to(outputs);
    check_outputs(outputs, common.overwrite);
    const Stopwatch stopwatch;
    const ShotFile image(image_, shot_);
    std::vector<io::Frame> inputs{image.frame()};
    std::optional<PsfFile> psfs;
    if (!psf_.empty()) {
      blame("psf", [&] {
        options_.psfs = psfs.emplace(psf_, image.shot().colours(), image.frame().orientation).bands();
      });
      inputs.push_back(psfs->frame());
    }
    protect_inputs(outputs, inputs);
    CorrectPlan plan(options_, common.execution);

    ProgressMeter meter(common.quiet, common.progress);
    ReportWriter reporter(report_, common, meter.callback(1, 1));
    results_.watch(output_);
    io::ImageHeader header = image.header();
    header.settings = settings_of(*common.given);
    const std::size_t colours = header.bands.size();
    for (const io::Raster* band : image.further_bands()) header.bands.push_back(band->label());
    io::ImageWriter writer(output_, header, common.overwrite);
    const CorrectSummary result = plan.run(image.shot(), sinks_of(writer, colours), meter.callback());
    for (std::size_t k = colours; k < header.bands.size(); ++k)
      copy_as_float(*image.further_bands()[k - colours], writer.band(static_cast<int>(k)));
    writer.commit();
    Summary summary = summarise(header, result, stopwatch.seconds());
    if (header.bands.size() > colours)
      summary.add_line("other bands",
                       fmt::format("{} copied without correction", header.bands.size() - colours));
    add_axes(summary, inputs);
    reporter.write(layer_name(image_.name), summary, [&](report::Report& report, report::Sampler& sampler) {
      const report::Layer after = layer_of(output_.name, results_.bands(output_), true);
      report::add_comparison(report, {{}, layer_of(image_.name, image.shot().bands, true), after, true},
                             sampler);
    });
    return summary;
  }

 private:
  [[nodiscard]] Summary summarise(const io::ImageHeader& header, const CorrectSummary& result,
                                  double seconds) const {
    const Size size = header.info.size;
    Summary summary(fmt::format("{}: {} pixels, {}", output_.name, in_words(size),
                                header.bands.size() == 1 ? "grey" : "colour"));
    report::Verdict& verdict = summary.verdict;
    verdict.headline = correction_headline(image_.name, !psf_.empty(), shot_.bayer.has_value());
    verdict.measured = {fmt::format("The result has {} pixels.", in_words(size))};
    judge_gaps(verdict, with_share(result.missing, size.area()),
               static_cast<double>(result.missing) / static_cast<double>(size.area()));
    if (!psf_.empty()) {
      verdict.measured.push_back(fmt::format("The ratio of noise to signal is {:.2g}.", result.noise));
      verdict.advice = {
          "If edges ring or noise stands out, give a larger --noise; if they are soft, a smaller one."};
      summary.add_line("kernels", fmt::format("from {} point-spread functions", in_words(result.nodes)));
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
  ReportNames report_;
  Results results_;
  CorrectOptions options_;
};

}  // namespace

std::unique_ptr<Command> correct_command() {
  return std::make_unique<CorrectCommand>();
}

}  // namespace subpix::cli

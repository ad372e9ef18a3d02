#include "subpix/workflow/cameras.h"

#include <fmt/format.h>

#include <deque>
#include <span>

#include "workflow/inputs/shots.h"
#include "workflow/run/figures.h"
#include "workflow/run/protection.h"
#include "workflow/run/reporting.h"
#include "workflow/summaries/jobs.h"

namespace subpix::workflow {
namespace {

void copy_as_float(const ImageSource& band, ImageSink& sink) {
  const Size size = band.info().size;
  for (Index row = 0; row < size.rows; ++row) {
    const std::vector<double> values = io::read_numbers(band, {row, 0, 1, size.cols});
    sink.write(row, 1, std::vector<float>(values.begin(), values.end()).data());
  }
}

class CorrectWorkflow {
 public:
  CorrectWorkflow(CorrectRequest& request, Run& run) : request_(request), run_(run) {}

  [[nodiscard]] SummaryOf<CorrectSummary> execute() {
    if (request_.psf.empty() && request_.options.noise)
      throw OptionError("noise", "has no effect without `psf`");
    std::vector<std::string> outputs = io::image_files(request_.output);
    outputs.insert(outputs.end(), {request_.report.page, request_.report.preview});
    check_outputs(outputs, request_.overwrite);
    const ShotFile image(request_.image, request_.shot);
    if (request_.psf.empty() && !image.shot().bayer) throw InputError("give `psf`, `bayer` or both");
    std::vector<io::Frame> inputs{image.frame()};
    std::optional<PsfFile> psfs;
    if (!request_.psf.empty()) {
      with_option_context("psf", [&] {
        request_.options.psfs =
            psfs.emplace(request_.psf, image.shot().colours(), image.frame().orientation).bands();
      });
      inputs.push_back(psfs->frame());
    }
    protect_inputs(outputs, inputs);
    CorrectPlan plan(request_.options, run_.execution());

    run_.begin_writing();
    ReportWriter reporter(run_, request_.report, request_.overwrite);
    results_.capture(request_.output);
    io::ImageHeader header = image.header();
    header.settings = settings_of(run_);
    io::ImageWriter writer(request_.output, header, request_.overwrite);
    const auto colours = static_cast<std::size_t>(image.shot().colours());
    std::deque<RestoringSink> bands;
    std::vector<ImageSink*> sinks(header.bands.size());
    for (std::size_t k = 0; k < sinks.size(); ++k)
      sinks[k] = &bands.emplace_back(writer.band(static_cast<int>(k)), header.info, image.scale_of(k));
    const CorrectSummary result = plan.run(image.shot(), std::span(sinks).first(colours), run_.progress());
    for (std::size_t k = colours; k < sinks.size(); ++k)
      copy_as_float(*image.further_bands()[k - colours], *sinks[k]);
    writer.commit();
    SummaryDraft summary = summarise(header, image.shot().bayer, result, run_.seconds());
    summary.warn_of_inputs(image.warnings());
    if (header.bands.size() > colours)
      summary.add_line("other bands",
                       fmt::format("{} copied without correction", header.bands.size() - colours));
    summary.add_axes(inputs);
    reporter.write(
        layer_name(request_.image.name), summary, [&](report::Report& report, report::Sampler& sampler) {
          const report::Layer after = layer_of(request_.output.name, results_.bands(request_.output), true);
          report::add_comparison(
              report, {{}, layer_of(request_.image.name, image.original_bands(), true), after, true},
              sampler);
        });
    return summary.finished(result);
  }

 private:
  [[nodiscard]] SummaryDraft summarise(const io::ImageHeader& header, std::optional<Bayer> bayer,
                                       const CorrectSummary& result, double seconds) const {
    const Size size = header.info.size;
    SummaryDraft summary(fmt::format("{}: {} pixels, {}", request_.output.name, in_words(size),
                                     header.bands.size() == 1 ? "grey" : "colour"));
    report::Verdict& verdict = summary.verdict;
    verdict.headline = correction_headline(request_.image.name, !request_.psf.empty(), bayer.has_value());
    verdict.measured = {fmt::format("The result has {} pixels.", in_words(size))};
    judge_gaps(verdict, with_share(result.missing, size.area()),
               static_cast<double>(result.missing) / static_cast<double>(size.area()));
    if (!request_.psf.empty()) {
      verdict.measured.push_back(fmt::format("The ratio of noise to signal is {:.2g}.", result.noise));
      verdict.advice = {
          "If edges ring or noise stands out, give a larger `noise`; if they are soft, a smaller one."};
      summary.add_line("kernels", fmt::format("from {} point-spread functions", in_words(result.nodes)));
      summary.add_line("noise ratio", fmt::format("{:.2g}, {}", result.noise,
                                                  request_.options.noise ? "given" : "measured"));
    }
    if (bayer) summary.add_line("demosaiced", to_string(request_.shot.bayer.value_or(*bayer)));
    if (result.missing > 0) summary.add_line("missing", with_share(result.missing, size.area()));
    summary.add_line("device", in_words(result.device, result.threads));
    summary.add_line("time", fmt::format("{:.2f} s", seconds));
    summary.json = {
        {"output", request_.output.name},     {"size", to_json(size)},     {"bands", header.bands.size()},
        {"nodes", to_json(result.nodes)},     {"noise", result.noise},     {"missing", result.missing},
        {"device", to_string(result.device)}, {"threads", result.threads}, {"seconds", seconds}};
    return summary;
  }

  CorrectRequest& request_;
  Run& run_;
  ResultReader results_;
};

}  // namespace

SummaryOf<CorrectSummary> run(const CorrectRequest& request, const Observer& observer) {
  return perform("correct", request, observer,
                 [](CorrectRequest& own, Run& run) { return CorrectWorkflow(own, run).execute(); });
}

}  // namespace subpix::workflow

#include "subpix/workflow/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>

#include "subpix/io/saved_result.h"
#include "workflow/run/figures.h"
#include "workflow/run/protection.h"
#include "workflow/run/reporting.h"
#include "workflow/stitch/steps.h"
#include "workflow/summaries/jobs.h"

namespace subpix::workflow {
namespace {

namespace fs = std::filesystem;

class ReportWorkflow {
 public:
  ReportWorkflow(ReportRequest& request, Run& run) : request_(request), run_(run) {}

  [[nodiscard]] Summary execute() {
    while (request_.result.size() > 1 && request_.result.ends_with('/')) request_.result.pop_back();
    if (!request_.report.any()) request_.report.page = fs::path(request_.result).replace_extension(".html");
    const fs::path extension = fs::path(request_.result).extension();
    if (std::ranges::count(std::array{".csv", ".CSV", ".tsv", ".txt", ".TXT"}, extension) > 0)
      return of_positions();
    if (!request_.tile_dir.empty() || !request_.channel.empty())
      throw OptionError(request_.channel.empty() ? "tile-dir" : "channel", "applies only to tile positions");

    check_outputs({request_.report.page, request_.report.preview}, request_.overwrite);
    const io::SavedResult saved = io::describe_result(request_.result);
    const RecordedSettings recorded(request_.result, saved.settings);
    protect(recorded);
    run_.begin_writing();
    ReportWriter writer(run_, request_.report, request_.overwrite);
    SummaryDraft summary("Read " + request_.result);
    summary.json["result"] = request_.result;
    std::string job = recorded.value("job");
    ReportWriter::Draw draw;
    if (saved.kind == io::SavedResult::Kind::mosaic) {
      draw = of_mosaic(summary);
    } else if (saved.kind == io::SavedResult::Kind::field) {
      job = recorded.value("model").empty() ? "offsets" : "";  // No workflow makes a model alone.
      draw = of_field(summary, recorded);
    } else if (job == "resample" || job == "coregister") {
      draw = of_alignment(summary, recorded);
    } else if (job == "disparity" ||
               io::open_raster(request_.result, {.band = 1})->label().name == "disparity") {
      draw = of_disparity(summary, recorded);
    } else if (job == "correct") {
      draw = of_correction(summary, recorded);
    } else {
      job.clear();
      draw = of_image(summary);
    }
    writer.write(request_.result, summary, [&](report::Report& report, report::Sampler& sampler) {
      draw(report, sampler);
      Recipe recipe = job.empty() ? Recipe{"", saved.settings} : recorded.recipe(job);
      report.command = std::move(recipe.command);
      report.options = std::move(recipe.options);
      report.run = {{"version", saved.software.empty() ? "not recorded" : saved.software},
                    {"device and time", "not recorded; `report` on the job itself gives them"}};
    });
    return summary.finished();
  }

 private:
  /// Stitching does all of it, with the positions as both its layout and what it reuses.
  [[nodiscard]] Summary of_positions() const {
    if (!request_.reference.empty() || !request_.secondary.empty())
      throw OptionError(request_.reference.empty() ? "secondary" : "reference",
                        "does not apply to tile positions");
    StitchRequest stitching;
    static_cast<Request&>(stitching) = request_;
    stitching.layout = stitching.reuse = request_.result;
    stitching.reading.tile_dir = request_.tile_dir;
    stitching.channel = request_.channel;
    stitching.outputs.report = request_.report;
    return stitch_within(stitching, run_);
  }

  void protect(const RecordedSettings& recorded) const {
    protect_inputs({request_.report.page, request_.report.preview}, {files_as_frame(recorded.files())});
  }

  /// Opens the image of a setting, unless `option` names another file. `size` is what it must have, if that
  /// is known.
  [[nodiscard]] const ShownImage& find(SummaryDraft& summary, const RecordedSettings& recorded,
                                       const std::string& setting, const std::string& option,
                                       std::optional<Size> size = {},
                                       const std::optional<ImageOptions>& read_as = {}) {
    const io::Input& given = option == "reference" ? request_.reference : request_.secondary;
    const io::Input input = given.empty() ? io::Input(recorded.file(setting)) : given;
    ShownImage& shown = shown_.emplace_back();
    std::string problem = recorded.value(setting) + ": not found";
    try {
      if (!input.empty()) shown = ShownImage(input, read_as.value_or(recorded.image_options(setting)));
      if (const io::Frame* frame = shown.frame(); frame != nullptr && size && frame->size != *size)
        throw InputError(
            fmt::format("{}: is {}, not {}", frame->name, in_words(frame->size), in_words(*size)));
    } catch (const InputError& error) {
      if (!given.empty()) throw OptionError(option, error.what());
      shown = {};
      problem = error.what();
    }
    if (shown.frame() != nullptr)
      protect_inputs({request_.report.page, request_.report.preview}, {*shown.frame()});
    if (shown.frame() == nullptr && !recorded.value(setting).empty())
      summary.hints.push_back(fmt::format("An image is not shown ({}). `{}` names it.", problem, option));
    return shown;
  }

  /// Opens the image that a result of resample or coregister should match.
  [[nodiscard]] const ShownImage& find_reference(SummaryDraft& summary, const RecordedSettings& recorded,
                                                 Size size) {
    const std::string offsets = recorded.file("offsets");
    if (!recorded.value("like").empty()) return find(summary, recorded, "like", "reference", size);
    if (offsets.empty()) return find(summary, recorded, "reference", "reference", size);
    const RecordedSettings field(offsets, io::describe_result(offsets).settings);
    protect(field);
    return find(summary, field, "reference", "reference", size,
                reference_options(field, recorded.image_options("secondary").band));
  }

  /// Returns the field of a setting, or nothing unless the file is still the one that this run of coregister
  /// saved.
  [[nodiscard]] static std::string own_field(const RecordedSettings& recorded, const std::string& setting) {
    const std::string path = recorded.file(setting);
    if (path.empty()) return "";
    const RecordedSettings field(path, io::describe_result(path).settings);
    const auto agree = [&](const char* name) { return field.value(name) == recorded.value(name); };
    return agree("reference") && agree("secondary") ? path : "";
  }

  /// Only the job knew such things as a model's misfit, or matches just beyond a range.
  static void withhold_praise(SummaryDraft& summary) {
    summary.verdict.lower_to(report::Verdict::Level::unjudged);
    summary.verdict.advice.emplace_back(
        "The file does not record the job's warnings; `report` on the job gives them.");
  }

  [[nodiscard]] static std::string about_share(double share) {
    return fmt::format("About {:.1f}%", 100 * share);
  }

  /// Opens the result's bands as one picture.
  [[nodiscard]] const ShownImage& open_result(const ImageOptions& options = {}) {
    return shown_.emplace_back(request_.result, options);
  }

  [[nodiscard]] ReportWriter::Draw of_image(SummaryDraft& summary) {
    summary.verdict.headline = "This image can be shown, but not judged, since it records no subpix job.";
    summary.verdict.level = report::Verdict::Level::unjudged;
    return [&result = open_result()](report::Report& report, report::Sampler& sampler) {
      report::add_comparison(report, {{}, {}, *result.layer()}, sampler);
    };
  }

  [[nodiscard]] ReportWriter::Draw of_mosaic(SummaryDraft& summary) const {
    summary.verdict.headline =
        "This mosaic can be shown, but not judged, since it does not record its seams.";
    summary.verdict.level = report::Verdict::Level::unjudged;
    summary.hints.emplace_back("To see the seams, report on its `positions` file, or give stitch `report`.");
    return [this](report::Report& report, report::Sampler& sampler) {
      report::add_mosaic(report, request_.result, sampler);
    };
  }

  [[nodiscard]] ReportWriter::Draw of_field(SummaryDraft& summary, const RecordedSettings& recorded) {
    const Size cells = io::open_raster(request_.result, {.band = 1})->info().size;
    MemoryBudget budget(run_.execution());
    reserve_report(budget, cells, true);
    field_ = results_.field(request_.result);
    add_saved_windows(summary, field_);
    const ShownImage& reference =
        find(summary, recorded, "reference", "reference", field_.header.reference_size);
    return [&](report::Report& report, report::Sampler& sampler) {
      draw_field(report, field_, reference, sampler);
    };
  }

  [[nodiscard]] ReportWriter::Draw of_alignment(SummaryDraft& summary, const RecordedSettings& recorded) {
    ImageOptions matched;  // coregister writes every band, whichever it matched.
    if (recorded.value("job") == "coregister") matched.band = recorded.image_options("secondary").band;
    const ShownImage& result = open_result(matched);
    const Size size = result.frame()->size;
    const ShownImage& reference = find_reference(summary, recorded, size);
    const ShownImage& secondary = find(summary, recorded, "secondary", "secondary");
    summary.add_line("size", in_words(size) + " pixels");

    const std::string measured = own_field(recorded, "save-field");
    const std::string model = own_field(recorded, "save-model");
    if (!measured.empty() && !model.empty()) {
      MemoryBudget budget(run_.execution());
      reserve_report(budget, io::open_raster(measured, {.band = 1})->info().size, false);
      field_ = io::read_field(measured);
      model_ = io::open_offsets(model, size);
      add_saved_windows(summary, field_);
    } else if (recorded.value("job") == "coregister") {
      summary.hints.emplace_back("To see the model's residuals, keep `save-field` and `save-model` too.");
    }
    summary.verdict.headline = resampling_headline(recorded.value("secondary"), size);
    withhold_praise(summary);
    const bool by_pixels = !recorded.value("ignore-georeferencing").empty();
    return [&, size, by_pixels](report::Report& report, report::Sampler& sampler) {
      const double missing = draw_alignment(
          report, {reference, secondary, *result.layer(), *result.frame(), false, by_pixels}, sampler);
      judge_missing(report.verdict, about_share(missing), missing);
      if (model_) report::add_residuals(report, field_.field, *model_, size, sampler);
    };
  }

  [[nodiscard]] ReportWriter::Draw of_disparity(SummaryDraft& summary, const RecordedSettings& recorded) {
    const std::vector<const ImageSource*> bands = results_.bands(request_.result);
    if (bands.size() < 2 || bands.size() > 3)
      throw InputError(request_.result + ": lacks a disparity map's bands");
    const int step = recorded.value("step") == "1" ? 1 : kTileStride;
    add_saved_cells(summary, *bands[0], *bands[1], step, !recorded.value("init").empty(),
                    !recorded.value("fill").empty());
    withhold_praise(summary);
    const ShownImage& view = find(summary, recorded, "view", "reference");
    return [&view, bands, step](report::Report& report, report::Sampler& sampler) {
      report::add_disparity(report, bands, step, view.layer(), sampler);
    };
  }

  [[nodiscard]] ReportWriter::Draw of_correction(SummaryDraft& summary, const RecordedSettings& recorded) {
    const ShownImage& result = open_result();
    const ShownImage& before = find(summary, recorded, "image", "reference", result.frame()->size);
    summary.add_line("size", in_words(result.frame()->size) + " pixels");
    summary.verdict.headline = correction_headline(recorded.value("image"), !recorded.value("psf").empty(),
                                                   !recorded.value("bayer").empty());
    return [&](report::Report& report, report::Sampler& sampler) {
      const double missing =
          report::add_comparison(report, {{}, before.layer(), *result.layer(), true}, sampler);
      judge_gaps(report.verdict, about_share(missing), missing);
    };
  }

  ReportRequest& request_;
  Run& run_;
  ResultReader results_;
  std::deque<ShownImage> shown_;
  io::FieldFile field_;
  std::unique_ptr<OffsetSource> model_;
};

}  // namespace

Summary run(const ReportRequest& request, const Observer& observer) {
  return perform("report", request, observer,
                 [](ReportRequest& own, Run& run) { return ReportWorkflow(own, run).execute(); });
}

}  // namespace subpix::workflow

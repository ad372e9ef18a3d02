#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>

#include "command.h"
#include "correct_summary.h"
#include "disparity_summary.h"
#include "figures.h"
#include "offsets_summary.h"
#include "progress.h"
#include "reporting.h"
#include "resample_summary.h"
#include "subpix/io/saved_result.h"

namespace subpix::cli {
namespace {

namespace fs = std::filesystem;

class ReportCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {
        "report",
        "Write a web page that judges and shows a saved result",
        "The images behind RESULT are sought under the names that it records, from its folder first. Given "
        "tile positions, the seams are measured anew and the positions are judged against them. --report on "
        "the job itself also records its device and time.",
        {"subpix report field.tif -o later.html"}};
  }

  void declare(Flags& flags) override {
    flags.add_positional(
        "RESULT", result_,
        "A field, an aligned or corrected image, a disparity map, tile positions or a mosaic");
    flags.group("Outputs");
    flags.add_custom("-o,--output", "FILE", "The page [RESULT's name with .html, unless --preview is given]",
                     "", [this](std::string_view text) { names_.page = page_name(text); });
    names_.declare_preview(flags, "the page's main figure");
    flags.group("Inputs that have moved");
    flags.add("--reference", "RASTER", reference_,
              "The reference, or the image that was corrected or matched");
    flags.add("--secondary", "RASTER", secondary_, "The image that was aligned");
    flags.group("For tile positions");
    flags.add("--tile-dir", "FOLDER", tile_dir_, "Where the tiles are; by default beside RESULT");
    flags.add("--channel", "N|NAME", channel_, "The one to measure, from 1; by default the first");
  }

  [[nodiscard]] Summary run(const Common& common) override {
    while (result_.size() > 1 && result_.ends_with('/')) result_.pop_back();
    if (!names_.any()) names_.page = fs::path(result_).replace_extension(".html");
    const fs::path extension = fs::path(result_).extension();
    if (std::ranges::count(std::array{".csv", ".CSV", ".tsv", ".txt", ".TXT"}, extension) > 0)
      return of_positions(common);
    if (!tile_dir_.empty() || !channel_.empty())
      throw OptionError(channel_.empty() ? "tile-dir" : "channel", "applies only to tile positions");

    check_outputs({names_.page, names_.preview}, common.overwrite);
    const io::SavedResult saved = io::describe_result(result_);
    const Recorded recorded(result_, saved.settings);
    protect(recorded);
    ProgressMeter meter(common.quiet, common.progress);
    ReportWriter writer(names_, common, meter.callback(1, 1));
    Summary summary("Read " + result_);
    summary.json["result"] = result_;
    std::string job = recorded.value("job");
    ReportWriter::Draw draw;
    if (saved.kind == io::SavedResult::Kind::mosaic) {
      draw = of_mosaic(summary);
    } else if (saved.kind == io::SavedResult::Kind::field) {
      job = recorded.value("model").empty() ? "offsets" : "";  // No command makes a model alone.
      draw = of_field(summary, recorded, common);
    } else if (job == "resample" || job == "coregister") {
      draw = of_alignment(summary, recorded, common);
    } else if (job == "disparity" || io::open_raster(result_, {.band = 1})->label().name == "disparity") {
      draw = of_disparity(summary, recorded);
    } else if (job == "correct") {
      draw = of_correction(summary, recorded);
    } else {
      job.clear();
      draw = of_image(summary);
    }
    writer.write(result_, summary, [&](report::Report& report, report::Sampler& sampler) {
      draw(report, sampler);
      const Given given = job.empty() ? Given{} : recorded.given(job);
      report.command = job.empty() ? "" : command_line(given);
      report.options = job.empty() ? saved.settings : all_options(given);
      report.run = {{"version", saved.software.empty() ? "not recorded" : saved.software},
                    {"device and time", "not recorded; --report on the job itself gives them"}};
    });
    return summary;
  }

 private:
  /// The stitch command does all of it.
  [[nodiscard]] Summary of_positions(const Common& common) const {
    if (!reference_.empty() || !secondary_.empty())
      throw OptionError(reference_.empty() ? "secondary" : "reference", "does not apply to tile positions");
    const std::map<std::string, std::string> values = {
        {"LAYOUT", result_},     {"--reuse", result_},      {"--tile-dir", tile_dir_},
        {"--channel", channel_}, {"--report", names_.page}, {"--preview", names_.preview}};
    const std::unique_ptr<Command> stitch = stitch_command();
    Flags flags;
    stitch->declare(flags);
    for (const Flag& flag : flags.all()) {
      if (values.contains(flag.name) && !values.at(flag.name).empty()) flag.give({values.at(flag.name)});
    }
    return stitch->run(common);
  }

  void protect(const Recorded& recorded) const {
    protect_inputs({names_.page, names_.preview}, {files_as_frame(recorded.files())});
  }

  /// `flag` may name another file than the setting does. `size` is what the image must have, if known.
  [[nodiscard]] const Shown& find(Summary& summary, const Recorded& recorded, const std::string& setting,
                                  const std::string& flag, std::optional<Size> size = {},
                                  const std::optional<ImageFlags>& read_as = {}) {
    const io::Input& given = flag == "reference" ? reference_ : secondary_;
    const io::Input input = given.empty() ? io::Input(recorded.file(setting)) : given;
    Shown& shown = shown_.emplace_back();
    std::string problem = recorded.value(setting) + ": not found";
    try {
      if (!input.empty()) shown = Shown(input, read_as.value_or(recorded.image_flags(setting)));
      if (const io::Frame* frame = shown.frame(); frame != nullptr && size && frame->size != *size)
        throw InputError(
            fmt::format("{}: is {}, not {}", frame->name, in_words(frame->size), in_words(*size)));
    } catch (const InputError& error) {
      if (!given.empty()) throw OptionError(flag, error.what());
      shown = {};
      problem = error.what();
    }
    if (shown.frame() != nullptr) protect_inputs({names_.page, names_.preview}, {*shown.frame()});
    if (shown.frame() == nullptr && !recorded.value(setting).empty())
      summary.hints.push_back(fmt::format("An image is not shown ({}). --{} names it.", problem, flag));
    return shown;
  }

  /// The image that a result of resample or coregister should match.
  [[nodiscard]] const Shown& find_reference(Summary& summary, const Recorded& recorded, Size size) {
    const std::string offsets = recorded.file("offsets");
    if (!recorded.value("like").empty()) return find(summary, recorded, "like", "reference", size);
    if (offsets.empty()) return find(summary, recorded, "reference", "reference", size);
    const Recorded field(offsets, io::describe_result(offsets).settings);
    protect(field);
    return find(summary, field, "reference", "reference", size,
                reference_flags(field, recorded.image_flags("secondary").band));
  }

  /// Empty unless the file is still the one that this run of coregister saved.
  [[nodiscard]] static std::string own_field(const Recorded& recorded, const std::string& setting) {
    const std::string path = recorded.file(setting);
    if (path.empty()) return "";
    const Recorded field(path, io::describe_result(path).settings);
    const auto agree = [&](const char* name) { return field.value(name) == recorded.value(name); };
    return agree("reference") && agree("secondary") ? path : "";
  }

  /// Only the job knew such things as a model's misfit, or matches just beyond a range.
  static void withhold_praise(Summary& summary) {
    summary.verdict.lower_to(report::Verdict::Level::unjudged);
    summary.verdict.advice.emplace_back(
        "The file does not record the job's warnings; --report on the job gives them.");
  }

  [[nodiscard]] static std::string about_share(double share) {
    return fmt::format("About {:.1f}%", 100 * share);
  }

  /// The result's bands, as one picture.
  [[nodiscard]] const Shown& open_image(const ImageFlags& flags = {}) {
    return shown_.emplace_back(result_, flags);
  }

  [[nodiscard]] ReportWriter::Draw of_image(Summary& summary) {
    summary.verdict.headline = "This image can be shown, but not judged, since it records no subpix job.";
    summary.verdict.level = report::Verdict::Level::unjudged;
    return [&result = open_image()](report::Report& report, report::Sampler& sampler) {
      report::add_comparison(report, {{}, {}, *result.layer()}, sampler);
    };
  }

  [[nodiscard]] ReportWriter::Draw of_mosaic(Summary& summary) const {
    summary.verdict.headline =
        "This mosaic can be shown, but not judged, since it does not record its seams.";
    summary.verdict.level = report::Verdict::Level::unjudged;
    summary.hints.emplace_back("To see the seams, report on its --positions file, or give stitch --report.");
    return [this](report::Report& report, report::Sampler& sampler) {
      report::add_mosaic(report, result_, sampler);
    };
  }

  [[nodiscard]] ReportWriter::Draw of_field(Summary& summary, const Recorded& recorded,
                                            const Common& common) {
    const Size cells = io::open_raster(result_, {.band = 1})->info().size;
    besides_report(common.execution, cells, true);
    field_ = results_.field(result_);
    add_saved_windows(summary, field_);
    const Shown& reference = find(summary, recorded, "reference", "reference", field_.header.reference_size);
    return [&](report::Report& report, report::Sampler& sampler) {
      draw_field(report, field_, reference, sampler);
    };
  }

  [[nodiscard]] ReportWriter::Draw of_alignment(Summary& summary, const Recorded& recorded,
                                                const Common& common) {
    ImageFlags matched;  // coregister writes every band, whichever it matched.
    if (recorded.value("job") == "coregister") matched.band = recorded.image_flags("secondary").band;
    const Shown& result = open_image(matched);
    const Size size = result.frame()->size;
    const Shown& reference = find_reference(summary, recorded, size);
    const Shown& secondary = find(summary, recorded, "secondary", "secondary");
    summary.add_line("size", in_words(size) + " pixels");

    const std::string measured = own_field(recorded, "save-field");
    const std::string model = own_field(recorded, "save-model");
    if (!measured.empty() && !model.empty()) {
      besides_report(common.execution, io::open_raster(measured, {.band = 1})->info().size, false);
      field_ = io::read_field(measured);
      model_ = io::open_offsets(model, size);
      add_saved_windows(summary, field_);
    } else if (recorded.value("job") == "coregister") {
      summary.hints.emplace_back("To see the model's residuals, keep --save-field and --save-model too.");
    }
    summary.verdict.headline = resampling_headline(recorded.value("secondary"), size);
    withhold_praise(summary);
    return [&, size](report::Report& report, report::Sampler& sampler) {
      const double missing =
          draw_alignment(report, {reference, secondary, *result.layer(), *result.frame()}, sampler);
      judge_missing(report.verdict, about_share(missing), missing);
      if (model_) report::add_residuals(report, field_.field, *model_, size, sampler);
    };
  }

  [[nodiscard]] ReportWriter::Draw of_disparity(Summary& summary, const Recorded& recorded) {
    const std::vector<const ImageSource*> bands = results_.bands(result_);
    if (bands.size() < 2 || bands.size() > 3) throw InputError(result_ + ": lacks a disparity map's bands");
    add_saved_tiles(summary, *bands[0], *bands[1], !recorded.value("init").empty());
    withhold_praise(summary);
    const Shown& view = find(summary, recorded, "view", "reference");
    return [&view, bands](report::Report& report, report::Sampler& sampler) {
      report::add_disparity(report, bands, view.layer(), sampler);
    };
  }

  [[nodiscard]] ReportWriter::Draw of_correction(Summary& summary, const Recorded& recorded) {
    const Shown& result = open_image();
    const Shown& before = find(summary, recorded, "image", "reference", result.frame()->size);
    summary.add_line("size", in_words(result.frame()->size) + " pixels");
    summary.verdict.headline = correction_headline(recorded.value("image"), !recorded.value("psf").empty(),
                                                   !recorded.value("bayer").empty());
    return [&](report::Report& report, report::Sampler& sampler) {
      const double missing =
          report::add_comparison(report, {{}, before.layer(), *result.layer(), true}, sampler);
      judge_gaps(report.verdict, about_share(missing), missing);
    };
  }

  std::string result_;
  ReportNames names_;
  io::Input reference_;
  io::Input secondary_;
  std::string tile_dir_;
  std::string channel_;

  Results results_;
  std::deque<Shown> shown_;
  io::FieldFile field_;
  std::unique_ptr<OffsetSource> model_;
};

}  // namespace

std::unique_ptr<Command> report_command() {
  return std::make_unique<ReportCommand>();
}

}  // namespace subpix::cli

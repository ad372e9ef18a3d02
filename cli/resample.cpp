#include <fmt/format.h>

#include "command.h"
#include "field_memory.h"
#include "figures.h"
#include "picture.h"
#include "progress.h"
#include "reporting.h"
#include "resample_flags.h"
#include "resample_summary.h"
#include "subpix/io/field_file.h"
#include "unfinished.h"

namespace subpix::cli {
namespace {

class ResampleCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"resample",
            "Warp an image by a shift, a field or a raster of offsets",
            "out(p) = SEC(p + offset), which aligns SEC with the reference that the offsets were measured "
            "against. A pixel is NaN if a sample that it needs is missing or outside SEC.",
            {"subpix resample after.tif --offsets field.tif -o resampled.tif"}};
  }

  void declare(Flags& flags) override {
    flags.add_positional("SEC", secondary_,
                         "The image to warp: anything that GDAL opens, with all its bands");
    flags.add_output(output_, "A .tif gives GeoTIFF, and other names ENVI");
    report_.declare(flags, "the result");
    declare_resume(flags, resume_);
    flags.group("Offsets (give one of the first two)");
    flags.add("--offsets", "FIELD", offsets_file_,
              "A field, or a raster whose two bands are down and across");
    flags.add("--shift", "DOWN,ACROSS", shift_, "The same offset everywhere, in pixels");
    flags.add("--like", "REF", like_, "Gives the output its grid [the field's reference, or else SEC]");
    resample_.declare(flags);
    flags.group("Input (for a REF with no header, write --like-shape and --like-dtype)");
    image_.declare(flags, "--", "From 1; by default every band is resampled");
    flags.group("");
    like_image_.declare(flags, "--like-");
  }

  [[nodiscard]] Summary run(const Common& common) override {
    if (shift_.has_value() == !offsets_file_.empty()) throw InputError("give either --offsets or --shift");
    std::vector<std::string> outputs = io::image_files(output_);
    report_.add_to(outputs);
    check_outputs(outputs, common.overwrite);
    const Stopwatch stopwatch;
    const Execution execution = besides_field(common.execution, offsets_file_);
    const auto secondary = image_.open(secondary_);
    inputs_.frames.push_back(secondary->frame());
    io::Frame grid = secondary->frame();
    const Warp warp = place(secondary->frame(), grid);
    const auto doppler = resample_.open(*secondary, inputs_);
    protect_inputs(outputs, inputs_.frames);
    const Shown shown = report_.any() ? reference(grid.size) : Shown();
    if (shown.frame() != nullptr) protect_inputs({report_.page, report_.preview}, {*shown.frame()});
    const Picture picture(secondary_, *secondary, image_, !image_.band);
    ResamplePlan plan(grid.size, resample_.options, execution);

    ProgressMeter meter(common.quiet, common.progress);
    ReportWriter reporter(report_, common, meter.callback(1, 1));
    results_.watch(output_);
    const Unfinished work(common, resume_, output_, inputs_.frames);
    io::ImageHeader header = picture.header(grid);
    header.settings = settings_of(*common.given);
    io::ImageWriter writer(work.output(), header, common.overwrite);
    std::vector<ResampleSummary> results;
    for (const io::Raster* band : picture.bands()) {
      const auto done = static_cast<int>(results.size());
      const auto count = static_cast<double>(picture.bands().size());
      const ResampleExtras extras{doppler.get(), meter.callback(done / count, (done + 1) / count),
                                  picture.bands().front()};
      const OutputView* array = writer.view(done);
      results.push_back(array != nullptr ? plan.run(*band, warp, *array, extras)
                                         : plan.run(*band, warp, writer.band(done), extras));
    }
    writer.commit();

    Summary summary = summarise_image(output_.name, header);
    add_offsets(summary, warp);
    add_resampling(summary, header, resample_.options, results, stopwatch.seconds());
    add_axes(summary, inputs_.frames);
    summary.warn_first(inputs_.warnings);
    work.finish(summary);
    summary.verdict.headline = resampling_headline(secondary_.name, grid.size);
    reporter.write(
        layer_name(secondary_.name), summary, [&](report::Report& report, report::Sampler& sampler) {
          const report::Layer result = layer_of(output_.name, results_.bands(output_), in_colour(header));
          draw_alignment(report, {shown, {secondary_, image_}, result, grid}, sampler);
        });
    return summary;
  }

 private:
  /// The image that the result should match, for a report: --like, or else the one that a field names.
  [[nodiscard]] Shown reference(Size size) const try {
    if (!like_.empty()) return {like_, like_image_};
    if (!offsets_ || !offsets_->header()) return {};
    const Recorded field(offsets_file_.name, offsets_->header()->settings);
    if (field.file("reference").empty()) return {};
    Shown found(field.file("reference"), reference_flags(field, image_.band));
    return found.frame()->size == size ? std::move(found) : Shown();
  } catch (const InputError&) {
    return {};
  }

  /// Sets the output's grid, and gives where its pixels lie in the secondary.
  [[nodiscard]] Warp place(const io::Frame& secondary, io::Frame& grid) {
    if (!like_.empty())
      blame("like", [&] { grid = inputs_.frames.emplace_back(like_image_.open(like_)->frame()); });
    Warp warp{shift_.value_or(Offset{})};
    if (!offsets_file_.empty()) {
      blame("offsets", [&] {
        warp = offsets_.emplace(offsets_file_).warp();
        adopt(inputs_.frames.emplace_back(io::offsets_frame(offsets_file_)), secondary, grid);
      });
      // A field's own origin shift serves only where the images do not say better.
      if (offsets_->header() && !(grid.on_map() && secondary.on_map())) return warp;
      // The maps do not show what was measured on stable ground.
      warp.shift = offsets_->header() ? offsets_->header()->stable_shift : Offset{};
    }
    const Offset origins = inputs_.origin_shift(grid, secondary);
    warp.shift = {warp.shift.down + origins.down, warp.shift.across + origins.across};
    return warp;
  }

  /// Checks the grid that the offsets are for, which is the output's unless --like gave one.
  void adopt(const io::Frame& own, const io::Frame& secondary, io::Frame& grid) const {
    const std::optional<io::FieldHeader>& field = offsets_->header();
    if (field && !(own.on_map() && secondary.on_map()) && field->secondary_size != Size{} &&
        field->secondary_size != secondary.size) {
      throw InputError(fmt::format("{}: was measured on a secondary of {}x{}, but {} is {}x{}", own.name,
                                   field->secondary_size.rows, field->secondary_size.cols, secondary.name,
                                   secondary.size.rows, secondary.size.cols));
    }
    if (!like_.empty()) return io::require_same_grid(grid, own);
    if (!field && own.size != secondary.size) {
      throw InputError(fmt::format(
          "{}: is {}x{}, but {} is {}x{}; if that is meant, name the reference with --like", own.name,
          own.size.rows, own.size.cols, secondary.name, secondary.size.rows, secondary.size.cols));
    }
    if (field || own.on_map()) grid = own;
  }

  void add_offsets(Summary& summary, const Warp& warp) const {
    const Offset given = shift_.value_or(Offset{});
    const Offset origins{warp.shift.down - given.down, warp.shift.across - given.across};
    summary.add_line("offsets", shift_ ? in_words(given, 3) : offsets_file_.name);
    if (origins != Offset{})
      summary.add_line("origins differ", in_words(origins, 3) + "; added to the offsets");
    summary.json["origin_shift"] = to_json(origins);
    if (!offsets_ || !offsets_->header()) return;
    const Index windows = offsets_->header()->grid.count.area();
    summary.add_line("holes bridged", with_share(offsets_->holes(), windows));
    summary.json["holes"] = offsets_->holes();
    if (offsets_->holes() > 0) {
      summary.verdict.failures.push_back(
          with_share(offsets_->holes(), windows) +
          " of the field's windows had no offset, so the warp is inferred there.");
    }
    if (2 * offsets_->holes() > windows)
      summary.warnings.emplace_back(
          "most windows of the field have no offset, so most of the warp is inferred");
  }

  io::Input secondary_;
  io::Output output_;
  bool resume_ = false;
  io::Input offsets_file_;
  io::Input like_;
  std::optional<Offset> shift_;
  ImageFlags image_;
  ImageFlags like_image_;
  ResampleFlags resample_;
  Inputs inputs_;
  ReportNames report_;
  Results results_;
  std::optional<io::WarpFile> offsets_;
};

}  // namespace

std::unique_ptr<Command> resample_command() {
  return std::make_unique<ResampleCommand>();
}

}  // namespace subpix::cli

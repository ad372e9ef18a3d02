#include "subpix/workflow/resample.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "subpix/io/field_file.h"
#include "workflow/inputs/inputs.h"
#include "workflow/run/figures.h"
#include "workflow/run/protection.h"
#include "workflow/run/reporting.h"
#include "workflow/run/resumable_output.h"
#include "workflow/summaries/bursts.h"
#include "workflow/summaries/jobs.h"

namespace subpix::workflow {
namespace {

class ResampleWorkflow {
 public:
  ResampleWorkflow(ResampleRequest& request, Run& run) : request_(request), run_(run) {}

  [[nodiscard]] SummaryOf<std::vector<ResampleSummary>> execute() {
    if (request_.shift.has_value() == !request_.offsets.empty())
      throw InputError("give either `offsets` or `shift`");
    std::vector<std::string> outputs = io::image_files(request_.output);
    outputs.insert(outputs.end(), {request_.report.page, request_.report.preview});
    check_outputs(outputs, request_.overwrite);
    MemoryBudget budget(run_.execution());
    reserve_field(budget, request_.offsets);
    const auto secondary = open_image(request_.secondary, request_.image);
    inputs_.frames.push_back(secondary->frame());
    io::Frame grid = secondary->frame();
    const Warp warp = place(*secondary, grid);
    const auto [options, doppler] = open_interpolation(request_.interpolation, *secondary, inputs_);
    protect_inputs(outputs, inputs_.frames);
    const ShownImage shown = request_.report.any() ? reference(grid.size) : ShownImage();
    if (shown.frame() != nullptr)
      protect_inputs({request_.report.page, request_.report.preview}, {*shown.frame()});
    const Picture picture(request_.secondary, *secondary, request_.image, !request_.image.band);
    ResamplePlan plan(grid.size, options, budget.remaining());

    run_.begin_writing();
    ReportWriter reporter(run_, request_.report, request_.overwrite);
    results_.capture(request_.output);
    const ResumableOutput work(run_, request_.output, inputs_.frames, request_.resume, request_.overwrite);
    io::ImageHeader header = picture.header(grid);
    header.settings = settings_of(run_);
    io::ImageWriter writer(work.output(), header, request_.overwrite);
    std::vector<ResampleSummary> results;
    for (const io::Raster* band : picture.bands()) {
      const auto done = static_cast<int>(results.size());
      const auto count = static_cast<double>(picture.bands().size());
      const ResampleExtras extras{doppler.get(), run_.progress(done / count, (done + 1) / count),
                                  picture.bands().front(), secondary->frame().swath};
      const OutputView* array = writer.view(done);
      const io::RegriddedWarp own = regridding_ ? regridding_->compose(*band, warp, options.kernel.type)
                                                : io::RegriddedWarp{band, warp, {}};
      results.push_back(array != nullptr ? plan.run(*own.source, own.warp, *array, extras)
                                         : plan.run(*own.source, own.warp, writer.band(done), extras));
    }
    writer.commit();

    SummaryDraft summary = summarise_image(request_.output.name, header);
    add_offsets(summary, warp);
    add_resampling(summary, header, options, results, run_.seconds());
    summary.json["start_up_seconds"] = run_.gpu_start_seconds();
    summary.add_regridded(inputs_.regridded);
    summary.add_axes(inputs_.frames);
    summary.warn_of_inputs(inputs_.warnings);
    work.finish(summary);
    summary.verdict.headline = resampling_headline(request_.secondary.name, grid.size);
    reporter.write(
        layer_name(request_.secondary.name), summary, [&](report::Report& report, report::Sampler& sampler) {
          const report::Layer result =
              layer_of(request_.output.name, results_.bands(request_.output), in_colour(header));
          draw_alignment(report,
                         {shown, {request_.secondary, request_.image}, result, grid, false, by_pixels_},
                         sampler);
          draw_bursts(report, results.front(), secondary->info().size);
        });
    return summary.finished(std::move(results));
  }

 private:
  /// Returns the image that a report compares the result with: `like`, or else the one that a field names.
  [[nodiscard]] ShownImage reference(Size size) const try {
    if (!request_.like.empty()) return {request_.like, request_.like_image};
    if (!offsets_ || !offsets_->header()) return {};
    const RecordedSettings field(request_.offsets.name, offsets_->header()->settings);
    if (field.file("reference").empty()) return {};
    ShownImage found(field.file("reference"), reference_options(field, request_.image.band));
    return found.frame()->size == size ? std::move(found) : ShownImage();
  } catch (const InputError&) {
    return {};
  }

  /// Sets the output's grid, and returns where its pixels lie in the secondary, before any regridding.
  [[nodiscard]] Warp place(const io::Raster& image, io::Frame& grid) {
    const io::Frame& secondary = image.frame();
    if (!request_.like.empty())
      with_option_context("like", [&] {
        grid = inputs_.frames.emplace_back(open_image(request_.like, request_.like_image)->frame());
      });
    Warp warp{request_.shift.value_or(Offset{})};
    if (!request_.offsets.empty()) {
      with_option_context("offsets", [&] {
        warp = offsets_.emplace(request_.offsets).warp();
        adopt(inputs_.frames.emplace_back(io::offsets_frame(request_.offsets)), secondary, grid);
      });
      // A field's own origin shift serves only where the images do not say better.
      if (offsets_->header() && !places_decide(grid, secondary)) {
        by_pixels_ = warp.shift == offsets_->header()->stable_shift;
        return warp;
      }
      // The maps do not show what was measured on stable ground.
      warp.shift = offsets_->header() ? offsets_->header()->stable_shift : Offset{};
    }
    // Without two maps, a raster leads from pixel to pixel, as a radar processor's offsets do.
    const bool is_motion = offsets_ ? offsets_->header().has_value() : !request_.like.empty();
    const Georeferencing used = request_.ignore_georeferencing ? Georeferencing::ignored
                                : is_motion                    ? Georeferencing::any
                                                               : Georeferencing::maps_only;
    GridRelation relation = inputs_.relate(grid, image, used);
    if (request_.shift) warn_of_counting_twice(relation, *request_.shift);
    by_pixels_ = !relation.regridding && relation.shift == Offset{};
    regridding_ = std::move(relation.regridding);
    warp.shift = {warp.shift.down + relation.shift.down, warp.shift.across + relation.shift.across};
    return warp;
  }

  /// A shift that is near the distance between the images' origins may have been meant to stand for it.
  void warn_of_counting_twice(const GridRelation& relation, Offset shift) {
    const Offset apart = relation.shift;
    if (relation.paired_by.empty() || 2 * std::hypot(shift.down - apart.down, shift.across - apart.across) >=
                                          std::hypot(apart.down, apart.across))
      return;
    inputs_.warnings.push_back(fmt::format(
        "`shift` is motion on the ground, so the {:.2f} px down and {:.2f} px across that {} put between the "
        "images' origins were added to it; if it already holds them, give `ignore-georeferencing`",
        apart.down, apart.across, relation.paired_by));
  }

  /// Whether a field's secondary is placed by georeferencing, and not by the field's own origin shift.
  [[nodiscard]] bool places_decide(const io::Frame& grid, const io::Frame& secondary) const {
    const std::string other_grid = note_of(*offsets_->header(), kSecondaryGridNote);
    if (other_grid.empty()) {
      const std::string paired_by = note_of(*offsets_->header(), kPairedByNote);
      if (request_.ignore_georeferencing || paired_by == kPairedByPixels) return false;
      if (grid.on_map() && secondary.on_map()) return true;
      return !paired_by.empty() && paired_by == io::related_by(grid, secondary);
    }
    if (request_.ignore_georeferencing) {
      throw InputError(
          fmt::format("{}: was measured on a secondary on another grid ({}), so it cannot be used with "
                      "`ignore-georeferencing`",
                      request_.offsets.name, other_grid));
    }
    if (!secondary.has_place()) {
      throw InputError(
          fmt::format("{}: was measured on a secondary on another grid ({}), but {} has no georeferencing",
                      request_.offsets.name, other_grid, secondary.name));
    }
    if (!grid.has_place()) {
      throw InputError(fmt::format(
          "{}: was measured on a secondary on another grid, so it needs `like` to place its reference",
          request_.offsets.name));
    }
    return true;
  }

  /// Checks the grid that the offsets are for, which is the output's unless `like` gave one.
  void adopt(const io::Frame& own, const io::Frame& secondary, io::Frame& grid) const {
    const std::optional<io::FieldHeader>& field = offsets_->header();
    if (field && !places_decide(request_.like.empty() ? own : grid, secondary) &&
        field->secondary_size != Size{} && field->secondary_size != secondary.size) {
      throw InputError(fmt::format("{}: was measured on a secondary of {}x{}, but {} is {}x{}", own.name,
                                   field->secondary_size.rows, field->secondary_size.cols, secondary.name,
                                   secondary.size.rows, secondary.size.cols));
    }
    if (!request_.like.empty()) return io::require_same_grid(grid, own);
    if (!field && own.size != secondary.size) {
      throw InputError(fmt::format(
          "{}: is {}x{}, but {} is {}x{}; if that is meant, name the reference with `like`", own.name,
          own.size.rows, own.size.cols, secondary.name, secondary.size.rows, secondary.size.cols));
    }
    if (!field && !own.on_map()) return;
    grid = own;
    // Where pixels have one size, the secondary's stands for the reference's.
    if (!grid.grid_metadata.empty() || !io::shift_between(grid, secondary)) return;
    std::ranges::copy_if(secondary.grid_metadata, std::back_inserter(grid.grid_metadata),
                         [](const io::MetadataItem& item) { return item.name != "AREA_OR_POINT"; });
  }

  void add_offsets(SummaryDraft& summary, const Warp& warp) const {
    const Offset given = request_.shift.value_or(Offset{});
    const Offset added{warp.shift.down - given.down, warp.shift.across - given.across};
    summary.add_line("offsets", request_.shift ? in_words(given, 3) : request_.offsets.name);
    add_shifts(summary, added, offsets_ && offsets_->header() ? offsets_->header()->stable_shift : Offset{},
               "added to the offsets");
    summary.json["origin_shift"] = to_json(added);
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
      summary.warn("most windows of the field have no offset, so most of the warp is inferred");
  }

  ResampleRequest& request_;
  Run& run_;
  OpenedInputs inputs_;
  ResultReader results_;
  std::optional<io::WarpFile> offsets_;
  std::unique_ptr<io::Regridding> regridding_;  ///< This is null unless the secondary is on another grid.
  bool by_pixels_ = false;  ///< Whether georeferencing had no part in placing the secondary.
};

}  // namespace

SummaryOf<std::vector<ResampleSummary>> run(const ResampleRequest& request, const Observer& observer) {
  return perform("resample", request, observer,
                 [](ResampleRequest& own, Run& run) { return ResampleWorkflow(own, run).execute(); });
}

}  // namespace subpix::workflow

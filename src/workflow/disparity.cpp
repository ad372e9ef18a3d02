#include "subpix/workflow/cameras.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <tuple>

#include "subpix/io/depth_files.h"
#include "subpix/io/rig_file.h"
#include "workflow/inputs/shots.h"
#include "workflow/run/figures.h"
#include "workflow/run/protection.h"
#include "workflow/run/reporting.h"
#include "workflow/schema/builder.h"
#include "workflow/summaries/jobs.h"

namespace subpix::workflow {
namespace {

/// Returns the index of the camera whose offset is least.
Index nearest_view(const std::vector<Camera>& cameras) {
  const auto distance = [](const Camera& camera) {
    return std::hypot(camera.offset.down, camera.offset.across);
  };
  return std::ranges::min_element(cameras, {}, distance) - cameras.begin();
}

/// A rig gives no principal point, so the middle of the image stands for it.
io::PointCloud cloud_of(const DisparityResult& result, const DisparityOptions& options,
                        const io::RigFile& rig, const ShotFile& view, bool coloured) {
  const double focal = rig.focal_length.value_or(0);
  const Lens plain{
      {focal, focal},
      {static_cast<double>(result.tiles.rows - 1) / 2, static_cast<double>(result.tiles.cols - 1) / 2}};
  io::PointCloud cloud{result.tiles, result.depths, options.calibration ? options.calibration->left : plain,
                       result.confidence};
  if (coloured && !view.shot().bayer) {
    cloud.colours = view.original_bands();
    cloud.colours.resize(view.shot().bands.size());
  }
  return cloud;
}

class DisparityWorkflow {
 public:
  DisparityWorkflow(DisparityRequest& request, Run& run) : request_(request), run_(run) {}

  [[nodiscard]] SummaryOf<DisparitySummary> execute() {
    if (request_.initial_scale && request_.initial.empty())
      throw OptionError("init-scale", "has no effect without `init`");
    if (request_.surfaces.empty())
      refuse_option(run_.schema(), "surface-radius", "has no effect without `surfaces`");
    const std::optional<io::DepthFormat> format = io::depth_format(request_.output);
    if (format && request_.options.step == kTileStride) request_.options.step = 1;
    std::vector<std::string> outputs;
    for (const io::Output* name : {&request_.output, &request_.fused, &request_.surfaces}) {
      if (name == &request_.output && format) {
        outputs.push_back(name->name);
      } else if (!name->empty()) {
        std::ranges::copy(io::image_files(*name), std::back_inserter(outputs));
      }
    }
    outputs.insert(outputs.end(), {request_.report.page, request_.report.preview});
    check_outputs(outputs, request_.overwrite);
    const io::RigFile rig = open_rig();
    const std::vector<Camera> cameras = open_cameras(rig);
    const DisparityOptions options = calibrated_options();
    const bool has_depth = rig.baseline || options.calibration;
    if (format == io::DepthFormat::ply && !has_depth)
      throw InputError(
          request_.output.name +
          ": a .ply needs a scale; give `calibration`, or a `rig` with a focal length and a baseline");
    DisparityPlan plan(options, run_.execution());
    const std::unique_ptr<ImageSource> initial = open_initial();
    protect_inputs(outputs, inputs_);

    run_.begin_writing();
    ReportWriter reporter(run_, request_.report, request_.overwrite);
    if (!request_.fused.empty()) results_.capture(request_.fused);
    const io::ImageHeader picture = viewpoint(cameras);
    const ShotFile& view = files_[nearest_view(cameras)];
    std::deque<io::ImageWriter> writers;
    std::optional<io::DepthWriter> depth_writer;
    if (format) {
      depth_writer.emplace(request_.output, request_.overwrite);
    } else {
      writers.emplace_back(request_.output, map_header(picture, view, has_depth), request_.overwrite);
    }
    DisparityExtras extras{.initial = initial.get(),
                           .initial_scale = request_.initial_scale.value_or(1),
                           .progress = run_.progress()};
    std::deque<RestoringSink> fused;
    if (!request_.fused.empty()) {
      io::ImageWriter& merged = writers.emplace_back(request_.fused, picture, request_.overwrite);
      for (int k = 0; k < std::ssize(picture.bands); ++k) {
        (k < view.shot().colours() ? extras.fused : extras.further_fused)
            .push_back(&fused.emplace_back(merged.band(k), picture.info, fused_scale(cameras, k)));
      }
    }
    if (!request_.surfaces.empty()) {
      const io::ImageHeader own = surfaces_header(cameras, tile_grid(picture.info.size));
      io::ImageWriter& surfaces = writers.emplace_back(request_.surfaces, own, request_.overwrite);
      for (int k = 0; k < std::ssize(own.bands); ++k) extras.surfaces.push_back(&surfaces.band(k));
    }

    DisparityResult result = plan.run(cameras, extras);
    if (rig.baseline) result.depths = result.depth(*rig.focal_length, *rig.baseline);
    std::deque<ImageView> maps;
    std::vector<const ImageSource*> bands;
    for (const std::vector<float>* values : {&result.disparity, &result.confidence, &result.depths}) {
      if (values->empty()) continue;
      if (!format)
        writers.front().band(static_cast<int>(bands.size())).write(0, result.tiles.rows, values->data());
      bands.push_back(&maps.emplace_back(values->data(), result.tiles));
    }
    if (format == io::DepthFormat::pfm) depth_writer->write_pfm(result.disparity, result.tiles);
    if (format == io::DepthFormat::ply)
      depth_writer->write_ply(
          cloud_of(result, options, rig, view, cameras[nearest_view(cameras)].offset == Offset{}));
    if (format) depth_writer->commit();
    for (io::ImageWriter& each : writers) each.commit();
    SummaryDraft summary =
        summarise_disparity(request_.output.name, std::ssize(cameras), options, result, run_.seconds());
    if (std::ranges::any_of(files_, [&](const ShotFile& file) {
          return file.frame().georeference.transform != files_.front().frame().georeference.transform;
        }))
      summary.warn("the images lie differently on the map, which is ignored: disparity counts pixels",
                   Diagnostic::Code::assumption);
    if (!view.further_bands().empty())
      summary.add_line("bands", fmt::format("red, green and blue, of {}", 3 + view.further_bands().size()));
    summary.add_axes(inputs_);
    summary.warn_of_inputs(rig.warnings);
    for (const ShotFile& file : files_) summary.warn_of_inputs(file.warnings());
    reporter.write(
        layer_name(view.frame().name), summary, [&](report::Report& report, report::Sampler& sampler) {
          const report::Layer seen = layer_of(view.frame().name, view.original_bands(), true);
          report::add_disparity(report, bands, options.step, seen, sampler);
          if (request_.fused.empty()) return;
          report::add_comparison(
              report, {{}, seen, layer_of(request_.fused.name, results_.bands(request_.fused), true), true},
              sampler);
        });
    return summary.finished(result.summary);
  }

 private:
  [[nodiscard]] DisparityOptions calibrated_options() {
    DisparityOptions options = request_.options;
    if (request_.calibration.empty()) return options;
    with_option_context("calibration", [&] {
      const io::CalibrationFile file =
          io::read_calibration(request_.calibration, files_.front().frame().size);
      options.calibration = file.calibration;
      if (!options.range) options.range = file.range;
    });
    inputs_.push_back(files_as_frame({request_.calibration}));
    return options;
  }

  [[nodiscard]] io::ImageHeader map_header(const io::ImageHeader& picture, const ShotFile& view,
                                           bool has_depth) const {
    const auto step = static_cast<double>(request_.options.step);
    io::ImageHeader header{
        {step == 1 ? picture.info.size : tile_grid(picture.info.size), SampleType::float32, NAN},
        {{"disparity", "px"}, {"confidence"}},
        io::regrid(picture.georeference, {}, {step, step})};
    if (has_depth) header.bands.push_back({"depth"});
    header.settings = settings_of(run_);
    header.settings.emplace_back("view", view.frame().name);
    return header;
  }

  [[nodiscard]] io::RigFile open_rig() {
    if (!request_.calibration.empty() && (!request_.rig.empty() || request_.images.size() > 2))
      throw OptionError("calibration", "describes a pair of cameras, and so takes two images and no `rig`");
    if (request_.images.size() < 2 || request_.images.size() > kMostCameras)
      throw InputError(
          fmt::format("disparity takes 2 to {} images, not {}", kMostCameras, request_.images.size()));
    if (request_.rig.empty() && request_.images.size() > 2)
      throw OptionError("rig", "is needed for more than two images");
    if (request_.rig.empty()) return {{{{0, 0}}, {{0, 1}}}};
    io::RigFile rig;
    with_option_context("rig", [&] {
      rig = io::read_rig(request_.rig);
      if (rig.cameras.size() != request_.images.size())
        throw InputError(fmt::format("{}: lists {} cameras, but there are {} images", request_.rig,
                                     rig.cameras.size(), request_.images.size()));
    });
    inputs_.push_back(files_as_frame({request_.rig}));
    return rig;
  }

  [[nodiscard]] std::vector<Camera> open_cameras(const io::RigFile& rig) {
    std::vector<Camera> cameras;
    for (const io::Input& image : request_.images) {
      const ShotFile& file =
          files_.emplace_back(image, request_.shot, files_.empty() ? nullptr : &files_.front());
      inputs_.push_back(file.frame());
      if (const io::Frame& first = files_.front().frame(); file.frame().size != first.size)
        throw InputError(fmt::format("{}: is {}, but {} is {}; the images must have one size", image.name,
                                     in_words(file.frame().size), first.name, in_words(first.size)));
      const io::RigFile::Camera& listed = rig.cameras[cameras.size()];
      Camera& camera = cameras.emplace_back(
          Camera{.shot = file.shot(), .offset = listed.offset, .further_bands = file.further_bands()});
      if (listed.psf.empty() && request_.psf.empty()) continue;
      with_option_context(listed.psf.empty() ? "psf" : "rig", [&] {
        const io::Input input = listed.psf.empty() ? request_.psf : io::Input(listed.psf);
        const int colours = file.shot().colours();
        const io::Orientation turn = file.frame().orientation;
        const PsfFile& psfs =
            psfs_.try_emplace({input.name, colours, turn}, input, colours, turn).first->second;
        camera.psfs = psfs.bands();
        inputs_.push_back(psfs.frame());
      });
    }
    return cameras;
  }

  [[nodiscard]] std::unique_ptr<ImageSource> open_initial() {
    std::unique_ptr<ImageSource> map;
    if (request_.initial.empty()) return map;
    with_option_context("init", [&] {
      std::unique_ptr<io::Raster> raster = io::open_raster(request_.initial, {.band = 1});
      inputs_.push_back(raster->frame());
      if (is_complex(raster->info().type)) throw InputError(request_.initial.name + ": is complex");
      map = request_.initial_scale ? std::move(raster) : io::unpacked(std::move(raster));
    });
    return map;
  }

  /// Returns the header of the image as the results see it. Only a camera with no offset can say where that
  /// lies on the map.
  [[nodiscard]] io::ImageHeader viewpoint(const std::vector<Camera>& cameras) const {
    const Index nearest = nearest_view(cameras);
    io::ImageHeader header = files_[nearest].header();
    if (cameras[nearest].offset != Offset{}) header.georeference = {};
    return header;
  }

  /// Returns the scale of a band of the fused image. Of the cameras that have the band, the one with no
  /// offset gives its exposure, or else the first.
  [[nodiscard]] const Normalised& fused_scale(const std::vector<Camera>& cameras, int band) const {
    const Index nearest = nearest_view(cameras);
    const auto has_band = [&](const ShotFile& file) {
      return band < file.shot().colours() + std::ssize(file.further_bands());
    };
    return (cameras[nearest].offset == Offset{} ? files_[nearest] : *std::ranges::find_if(files_, has_band))
        .scale_of(band);
  }

  [[nodiscard]] io::ImageHeader surfaces_header(const std::vector<Camera>& cameras, Size tiles) const {
    const Index side = 2 * request_.options.surface_radius + 1;
    io::ImageHeader header{{{side * tiles.rows, side * tiles.cols}, SampleType::float32, NAN}, {}};
    for (const Baseline& baseline : baselines(cameras))
      header.bands.push_back(
          {fmt::format("down {:.6g} across {:.6g}", baseline.vector.down, baseline.vector.across)});
    return header;
  }

  DisparityRequest& request_;
  Run& run_;
  ResultReader results_;
  std::deque<ShotFile> files_;
  /// Cameras share a file of point-spread functions if their images also agree in colours and orientation.
  std::map<std::tuple<std::string, int, io::Orientation>, PsfFile> psfs_;
  std::vector<io::Frame> inputs_;
};

}  // namespace

SummaryOf<DisparitySummary> run(const DisparityRequest& request, const Observer& observer) {
  return perform("disparity", request, observer,
                 [](DisparityRequest& own, Run& run) { return DisparityWorkflow(own, run).execute(); });
}

}  // namespace subpix::workflow

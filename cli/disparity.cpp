#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <tuple>

#include "command.h"
#include "disparity_summary.h"
#include "figures.h"
#include "progress.h"
#include "reporting.h"
#include "shot_files.h"
#include "subpix/io/rig_file.h"

namespace subpix::cli {
namespace {

/// The camera whose offset is least.
Index nearest_view(const std::vector<Camera>& cameras) {
  const auto distance = [](const Camera& camera) {
    return std::hypot(camera.offset.down, camera.offset.across);
  };
  return std::ranges::min_element(cameras, {}, distance) - cameras.begin();
}

class DisparityCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"disparity",
            "Measure disparity in a rectified stereo pair or camera array",
            "At disparity d, a point p appears at p - d * offset in each camera. Two images need no rig: the "
            "first is the left one. Cell (i, j) of the result is centred on pixel (8i + 3.5, 8j + 3.5).",
            {"subpix disparity left.tif right.tif --range 0:64 -o disparity.tif"}};
  }

  void declare(Flags& flags) override {
    flags.add_positionals("IMAGE", images_, "2 to 16 images of one size: grey, colour or raw mosaics");
    flags.add_output(output_, "Bands disparity and confidence, and depth if the rig gives its scale");
    report_.declare(flags, "the disparity");
    flags.group("Matching");
    flags.add_custom("--range", "MIN:MAX", "The disparities to try, in pixels for an offset of 1", "",
                     [this](std::string_view text) {
                       const std::vector<std::string_view> ends = split(text, ':');
                       if (ends.size() != 2) throw BadValue("MIN:MAX");
                       parse(ends[0], options_.range.emplace().least);
                       parse(ends[1], options_.range->most);
                     });
    flags.add("--rig", "FILE", rig_, "JSON with each camera's offset, and any point-spread functions");
    flags.add("--psf", "PSFS", psf_, "Point-spread functions for each camera that has none in the rig");
    flags.add("--init", "MAP", initial_, "Refine this map, of pixels or of tiles, in place of the sweep");
    flags.add("--init-scale", "FACTOR", initial_scale_,
              "From its values to pixels: 0.0625 for OpenCV's integers [the file's own]");
    flags.group("More outputs");
    flags.add("--fused", "FILE", fused_, "The aligned views, merged into one image");
    flags.add("--surfaces", "FILE", surfaces_,
              "Each tile's correlation surface, with a band for each baseline");
    flags.add("--surface-radius", "PIXELS", radius_, "How far a surface reaches [7]");
    shot_.declare(flags);
  }

  [[nodiscard]] Summary run(const Common& common) override {
    if (initial_scale_ && initial_.empty()) throw OptionError("init-scale", "has no effect without --init");
    if (radius_ && surfaces_.empty()) throw OptionError("surface-radius", "has no effect without --surfaces");
    options_.surface_radius = radius_.value_or(options_.surface_radius);
    std::vector<std::string> outputs;
    for (const io::Output* name : {&output_, &fused_, &surfaces_}) {
      if (!name->empty()) std::ranges::copy(io::image_files(*name), std::back_inserter(outputs));
    }
    report_.add_to(outputs);
    check_outputs(outputs, common.overwrite);
    const Stopwatch stopwatch;
    DisparityPlan plan(options_, common.execution);
    const io::RigFile rig = open_rig();
    const std::vector<Camera> cameras = open_cameras(rig);
    const std::unique_ptr<ImageSource> initial = open_initial();
    protect_inputs(outputs, inputs_);

    ProgressMeter meter(common.quiet, common.progress);
    ReportWriter reporter(report_, common, meter.callback(1, 1));
    results_.watch(output_);
    if (!fused_.empty()) results_.watch(fused_);
    const io::ImageHeader picture = viewpoint(cameras);
    const ShotFile& view = files_[nearest_view(cameras)];
    io::ImageHeader header{{tile_grid(picture.info.size), SampleType::float32, NAN},
                           {{"disparity", "px"}, {"confidence"}},
                           io::regrid(picture.georeference, {}, {kTileStride, kTileStride})};
    if (rig.baseline) header.bands.push_back({"depth"});
    header.settings = settings_of(*common.given);
    header.settings.emplace_back("view", view.frame().name);
    std::deque<io::ImageWriter> writers;
    io::ImageWriter& writer = writers.emplace_back(output_, header, common.overwrite);
    DisparityExtras extras{
        .initial = initial.get(), .initial_scale = initial_scale_.value_or(1), .progress = meter.callback()};
    if (!fused_.empty())
      extras.fused = sinks_of(writers.emplace_back(fused_, picture, common.overwrite), picture.bands.size());
    if (!surfaces_.empty()) {
      const io::ImageHeader own = surfaces_header(cameras, header.info.size);
      extras.surfaces = sinks_of(writers.emplace_back(surfaces_, own, common.overwrite), own.bands.size());
    }

    const DisparityResult result = plan.run(cameras, extras);
    writer.band(0).write(0, result.tiles.rows, result.disparity.data());
    writer.band(1).write(0, result.tiles.rows, result.confidence.data());
    if (rig.baseline)
      writer.band(2).write(0, result.tiles.rows, result.depth(*rig.focal_length, *rig.baseline).data());
    for (io::ImageWriter& each : writers) each.commit();
    Summary summary = summarise_disparity(output_.name, std::ssize(cameras), result, stopwatch.seconds());
    if (std::ranges::any_of(files_, [&](const ShotFile& file) {
          return file.frame().georeference.transform != files_.front().frame().georeference.transform;
        }))
      summary.warnings.emplace_back(
          "the images lie differently on the map, which is ignored: disparity counts pixels");
    if (!view.further_bands().empty())
      summary.add_line("bands", fmt::format("red, green and blue, of {}", 3 + view.further_bands().size()));
    if (!view.further_bands().empty() && !fused_.empty())
      summary.warnings.push_back(fused_.name +
                                 " has only red, green and blue, since the other bands are not matched");
    add_axes(summary, inputs_);
    summary.warn_first(rig.warnings);
    reporter.write(
        layer_name(view.frame().name), summary, [&](report::Report& report, report::Sampler& sampler) {
          const report::Layer seen = layer_of(view.frame().name, view.shot().bands, true);
          report::add_disparity(report, results_.bands(output_), seen, sampler);
          if (fused_.empty()) return;
          report::add_comparison(
              report, {{}, seen, layer_of(fused_.name, results_.bands(fused_), true), true}, sampler);
        });
    return summary;
  }

 private:
  [[nodiscard]] io::RigFile open_rig() {
    if (images_.size() < 2 || images_.size() > kMostCameras)
      throw InputError(fmt::format("disparity takes 2 to {} images, not {}", kMostCameras, images_.size()));
    if (rig_.empty() && images_.size() > 2) throw OptionError("rig", "is needed for more than two images");
    if (rig_.empty()) return {{{{0, 0}}, {{0, 1}}}};
    io::RigFile rig;
    blame("rig", [&] {
      rig = io::read_rig(rig_);
      if (rig.cameras.size() != images_.size())
        throw InputError(fmt::format("{}: lists {} cameras, but there are {} images", rig_,
                                     rig.cameras.size(), images_.size()));
    });
    inputs_.push_back({rig_, {}, {}, {rig_}});
    return rig;
  }

  [[nodiscard]] std::vector<Camera> open_cameras(const io::RigFile& rig) {
    std::vector<Camera> cameras;
    for (const io::Input& image : images_) {
      const ShotFile& file = files_.emplace_back(image, shot_);
      inputs_.push_back(file.frame());
      if (const io::Frame& first = files_.front().frame(); file.frame().size != first.size)
        throw InputError(fmt::format("{}: is {}, but {} is {}; the images must have one size", image.name,
                                     in_words(file.frame().size), first.name, in_words(first.size)));
      const io::RigFile::Camera& listed = rig.cameras[cameras.size()];
      Camera& camera = cameras.emplace_back(Camera{file.shot(), listed.offset});
      if (listed.psf.empty() && psf_.empty()) continue;
      blame(listed.psf.empty() ? "psf" : "rig", [&] {
        const io::Input input = listed.psf.empty() ? psf_ : io::Input(listed.psf);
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
    if (initial_.empty()) return map;
    blame("init", [&] {
      std::unique_ptr<io::Raster> raster = io::open_raster(initial_, {.band = 1});
      inputs_.push_back(raster->frame());
      if (is_complex(raster->info().type)) throw InputError(initial_.name + ": is complex");
      map = initial_scale_ ? std::move(raster) : io::unpacked(std::move(raster));
    });
    return map;
  }

  /// The image as the results see it. Only a camera with no offset can say where that lies on the map.
  [[nodiscard]] io::ImageHeader viewpoint(const std::vector<Camera>& cameras) const {
    const Index nearest = nearest_view(cameras);
    io::ImageHeader header = files_[nearest].header();
    if (cameras[nearest].offset != Offset{}) header.georeference = {};
    return header;
  }

  [[nodiscard]] io::ImageHeader surfaces_header(const std::vector<Camera>& cameras, Size tiles) const {
    const Index side = 2 * options_.surface_radius + 1;
    io::ImageHeader header{{{side * tiles.rows, side * tiles.cols}, SampleType::float32, NAN}, {}};
    for (const Baseline& baseline : baselines(cameras))
      header.bands.push_back(
          {fmt::format("down {:.6g} across {:.6g}", baseline.vector.down, baseline.vector.across)});
    return header;
  }

  std::vector<io::Input> images_;
  io::Output output_;
  std::string rig_;
  io::Input psf_;
  io::Input initial_;
  io::Output fused_;
  io::Output surfaces_;
  std::optional<double> initial_scale_;
  std::optional<int> radius_;
  ShotFlags shot_;
  ReportNames report_;
  Results results_;
  DisparityOptions options_;
  std::deque<ShotFile> files_;
  /// By name, and by the colours and the orientation of the image.
  std::map<std::tuple<std::string, int, io::Orientation>, PsfFile> psfs_;
  std::vector<io::Frame> inputs_;
};

}  // namespace

std::unique_ptr<Command> disparity_command() {
  return std::make_unique<DisparityCommand>();
}

}  // namespace subpix::cli

#include "workflow/stitch/steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "subpix/io/image_file.h"
#include "workflow/run/protection.h"
#include "workflow/schema/builder.h"

namespace subpix::workflow {
namespace {

Profiles open_profiles(const std::string& option, const io::Input& input, const io::ScanFiles& scan,
                       OpenedInputs& inputs) {
  if (input.empty()) return {};
  io::ProfileFile file;
  with_option_context(option, [&] { file = io::open_profiles(input); });
  inputs.frames.push_back(files_as_frame(file.files));
  inputs.warnings.insert(inputs.warnings.end(), file.warnings.begin(), file.warnings.end());
  if (scan.turned && !file.turned) {
    inputs.warnings.push_back(
        input.name +
        ": has no orientation tag, but the tiles have, so it is applied to them as they are displayed");
  }
  return file.profiles;
}

/// Puts one level of a mosaic in the caller's memory, with a band for each channel.
class StoredMosaic final : public io::MosaicWriter {
 public:
  StoredMosaic(io::Output output, io::MosaicHeader header, Index level)
      : output_(std::move(output)), header_(std::move(header)), level_(level) {}

  void begin(const MosaicShape& shape) override {
    shape_ = shape;
    if (level_ < 0 || level_ >= std::ssize(shape.levels))
      throw OptionError("level", "the mosaic has levels 0 to " + std::to_string(shape.levels.size() - 1));
    io::ImageHeader image{{shape.levels[level_], shape.type, {}}, {}};
    for (const std::string& name : header_.channel_names)
      image.bands.push_back({.name = name, .colour = header_.rgb ? name : ""});
    for (std::size_t k = 0; k < std::min(image.bands.size(), header_.channel_metadata.size()); ++k) {
      const io::ChannelMetadata& stated = header_.channel_metadata[k];
      image.bands[k].unit = stated.unit;
      image.bands[k].scale = stated.scale;
      image.bands[k].offset = stated.offset;
    }
    channels_ = output_.store->place(output_.name, image);
  }

  [[nodiscard]] InOrder write(const MosaicBlock& block) override {
    if (block.level != level_) return {};
    const ImageView& image = channels_[block.plane].image();
    const Pixel corner{block.cell.row * shape_.block, block.cell.col * shape_.block};
    const Size size = image.info().size;
    ImageView(block.pixels, {{shape_.block, shape_.block}, shape_.type, {}})
        .read({0, 0, std::min(shape_.block, size.rows - corner.row),
               std::min(shape_.block, size.cols - corner.col)},
              channels_[block.plane].at(corner), image.row_bytes());
    return {};
  }

  void commit() override {}

 private:
  io::Output output_;
  io::MosaicHeader header_;
  Index level_;
  MosaicShape shape_;
  std::vector<OutputView> channels_;
};

void add_flats(SummaryDraft& summary, const std::vector<FlatKind>& flats) {
  if (flats.empty()) return;
  std::vector<std::string> phrases;
  for (const FlatKind kind : flats) {
    summary.json["mosaic"]["flats"].push_back(kind == FlatKind::ratio ? "ratio" : "raw");
    phrases.emplace_back(kind == FlatKind::ratio ? "a ratio, used as it is"
                                                 : "a raw image, less any dark and scaled to a mean of 1");
  }
  if (std::ranges::count(flats, flats.front()) == std::ssize(flats)) {
    summary.add_line("flat", "taken for " + phrases.front());
    return;
  }
  for (std::size_t k = 0; k < phrases.size(); ++k)
    summary.add_line(fmt::format("flat {}", k + 1), "taken for " + phrases[k]);
}

io::MosaicHeader mosaic_header(const MosaicRequest& request, const io::ScanFiles& scan) {
  io::MosaicHeader header{scan.channels, scan.rgb, {}, request.compression, scan.channel_metadata};
  if (scan.pixel_size) header.pixel_size = {scan.pixel_size->down, scan.pixel_size->across};
  if (!request.channel_names.empty()) {
    header.channel_names = request.channel_names;
    header.rgb = false;
  }
  header.check(std::ssize(scan.channels));
  return header;
}

MosaicPlan plan_mosaic(const MosaicRequest& request, const Schema& schema, const io::ScanFiles& scan,
                       const Execution& execution, OpenedInputs& inputs) {
  std::vector<TileReader> channels(scan.channels.size());
  for (int index = 0; index < std::ssize(channels); ++index) channels[index] = scan.reader(index);
  MosaicOptions options = request.options;
  options.flat = open_profiles("flat", request.flat, scan, inputs);
  options.dark = open_profiles("dark", request.dark, scan, inputs);
  options.integers = scan.integers;
  // Whoever asks for values to be mixed or corrected does not take them for labels.
  options.labels = scan.labels && options.blend.value_or(Blend::overlay) == Blend::overlay &&
                   options.flat.empty() && options.dark.empty();
  for (const char* name : {"kernel", "alpha"}) {
    if (options.labels)
      refuse_option(schema, name, "the tiles hold labels, which are not mixed unless `blend` asks for it");
  }
  return {scan.tiles, std::move(channels), std::move(options), execution};
}

}  // namespace

void check_mosaic_options(const StitchRequest& request, const Schema& schema) {
  const MosaicOptions& options = request.mosaic.options;
  if (request.outputs.mosaic.empty())
    refuse_group(schema, kMosaicGroup, "applies only to a mosaic, which `output` names");
  if (options.whole_pixels) refuse_option(schema, "kernel", "nothing is interpolated with `whole-pixels`");
  if (options.blend ? options.blend != Blend::linear : options.whole_pixels)
    refuse_option(schema, "alpha", "applies only to `blend=linear`");
}

MosaicOutput::MosaicOutput(const MosaicRequest& request, const Schema& schema, const io::ScanFiles& scan,
                           const Execution& execution, OpenedInputs& inputs)
    : header_(mosaic_header(request, scan)),
      plan_(plan_mosaic(request, schema, scan, execution, inputs)),
      stored_level_(request.stored_level) {}

void MosaicOutput::create(const io::Output& output, bool overwrite) {
  writer_ = output.store != nullptr ? std::make_unique<StoredMosaic>(output, header_, stored_level_)
                                    : io::create_mosaic(output, header_, overwrite);
}

void MosaicOutput::write(std::span<const Point> positions, const Progress& progress,
                         SummaryDraft& summary) const {
  const MosaicSummary mosaic = plan_.run(positions, *writer_, progress);
  add_mosaic(summary, mosaic);
  add_flats(summary, mosaic.flats);
  writer_->commit();
}

}  // namespace subpix::workflow

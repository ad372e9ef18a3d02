// Runs the commands, with Python as their host.
#include <nanobind/stl/map.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "host.h"
#include "job.h"
#include "subpix/io/field_file.h"
#include "subpix/io/image_file.h"

namespace subpix::python {
namespace {

using namespace nb::literals;

class PythonCluster final : public Cluster {
 public:
  explicit PythonCluster(nb::object cluster)
      : cluster_(std::move(cluster)), size_(nb::cast<int>(cluster_.attr("size"))) {}

  [[nodiscard]] int size() const override { return size_; }

  void send(std::span<const std::string> requests) override {
    const nb::gil_scoped_acquire locked;
    nb::list all;
    for (const std::string& request : requests) all.append(nb::bytes(request.data(), request.size()));
    cluster_.attr("send")(all);
  }

  [[nodiscard]] std::optional<std::string> receive() override {
    const nb::gil_scoped_acquire locked;
    const nb::object reply = cluster_.attr("receive")();
    return reply.is_none() ? std::nullopt : std::optional(text_of(nb::cast<nb::bytes>(reply)));
  }

 private:
  nb::object cluster_;
  int size_;
};

/// One level of a mosaic, a band for each channel.
class KeptMosaic final : public io::MosaicWriter {
 public:
  KeptMosaic(io::Keeper& keeper, io::MosaicHeader header, Index level)
      : keeper_(keeper), header_(std::move(header)), level_(level) {}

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
    channels_ = keeper_.place("<mosaic>", image);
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
  io::Keeper& keeper_;
  io::MosaicHeader header_;
  Index level_;
  MosaicShape shape_;
  std::vector<OutputView> channels_;
};

/// A scan, and where its tiles lie once it is registered.
struct Scan {
  [[nodiscard]] std::string describe() const {
    cli::Json json = {{"channels", files.channels}, {"pixel_size", nullptr}, {"seams", cli::Json::array()}};
    if (files.pixel_size) json["pixel_size"] = {files.pixel_size->down, files.pixel_size->across};
    for (std::size_t k = 0; k < files.tiles.size(); ++k) {
      const Tile& tile = files.tiles[k];
      json["names"].push_back(to_string(files.names[k]));
      json["sizes"].push_back({tile.size.rows, tile.size.cols});
      if (tile.cell) json["cells"].push_back({tile.cell->row, tile.cell->col});
      json["positions"].push_back({stitched.value().positions[k].row, stitched->positions[k].col});
    }
    for (const Seam& seam : stitched.value().seams) {
      json["seams"].push_back({seam.first, seam.second, to_string(seam.status), seam.shift.down,
                               seam.shift.across, seam.score, seam.significance, seam.sigma,
                               seam.residual.down, seam.residual.across});
    }
    return dumped(json);
  }

  io::ScanFiles files;
  std::optional<StitchResult> stitched;
};

void make_scan(Scan* self, const std::vector<std::shared_ptr<io::Array>>& arrays,
               const std::vector<std::array<Index, 2>>& cells,
               const std::vector<std::array<double, 2>>& stage) {
  std::vector<io::Input> inputs(arrays.size());
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    inputs[k].name = "tile " + std::to_string(k);
    inputs[k].array = arrays[k];
  }
  std::vector<Tile> tiles(std::max(cells.size(), stage.size()));
  for (std::size_t k = 0; k < cells.size(); ++k) tiles[k].cell = {cells[k][0], cells[k][1]};
  for (std::size_t k = 0; k < stage.size(); ++k) tiles[k].stage = {stage[k][0], stage[k][1]};
  new (self) Scan{io::scan_of(std::move(inputs), std::move(tiles)), {}};
}

class CommandJob final : public Job, public io::Keeper {
 public:
  /// `allocate` makes the arrays for images that are kept.
  CommandJob(const std::string& name, nb::object allocate) : allocate_(std::move(allocate)) {
    auto commands = cli::all_commands();
    commands.push_back(copy_command());
    const auto found = std::ranges::find(commands, name, [](const auto& one) { return one->about().name; });
    if (found == commands.end()) throw InputError("there is no command " + name);
    command_ = std::move(*found);
    flags.name_command(name);
    command_->declare(flags);
    common.declare(flags);
    common.host = &host;
  }

  [[nodiscard]] std::string run() {
    cli::Summary summary = cli::run_within_memory(*command_, common);
    summary.json["hints"] = summary.hints;
    summary.json["warnings"] = summary.warnings;
    return dumped(summary.json);
  }

  void share_with(nb::object cluster) { host.cluster = &cluster_.emplace(std::move(cluster)); }

  [[nodiscard]] std::vector<OutputView> place(const std::string& name,
                                              const io::ImageHeader& header) override {
    const nb::gil_scoped_acquire locked;
    std::vector<Label> labels(header.bands.size());
    std::ranges::transform(header.bands, labels.begin(), [](const auto& label) { return to_python(label); });
    const auto [size, type, no_data] = header.info;
    const nb::object array =
        allocate_(name, nb::make_tuple(labels.size(), size.rows, size.cols), dtype_name(type), labels,
                  no_data, to_python(header.georeference), to_python(header.metadata));
    return views_of(*arrays_.emplace_back(nb::cast<std::shared_ptr<io::Array>>(array)), type);
  }

  void keep(const std::string& name, io::FieldFile field) override {
    fields[name] = std::make_shared<io::FieldFile>(std::move(field));
  }

  cli::Host host;
  std::map<std::string, std::shared_ptr<io::FieldFile>> fields;

 private:
  nb::object allocate_;
  std::vector<std::shared_ptr<io::Array>> arrays_;
  std::optional<PythonCluster> cluster_;
  std::unique_ptr<cli::Command> command_;
};

}  // namespace

void bind_commands(nb::module_& module) {
  nb::class_<cli::KeptPlan>(module, "KeptPlan").def(nb::init<>());
  nb::class_<Scan>(module, "Scan")
      .def("__init__", make_scan, "arrays"_a, "cells"_a, "stage"_a)
      .def("describe", &Scan::describe);

  nb::class_<CommandJob, Job>(module, "Command")
      .def(nb::init<const std::string&, nb::object>(), "name"_a, "allocate"_a.none())
      .def("run", &CommandJob::run, nb::call_guard<Unlock>())
      .def(
          "keep",
          [](CommandJob& self, std::size_t flag, const std::string& name) {
            self.flags.all().at(flag).give({.text = name, .keeper = &self});
          },
          "flag"_a, "name"_a)
      .def(
          "keep_mosaic",
          [](CommandJob& self, Index level) {
            self.host.mosaic = [&self, level](const io::MosaicHeader& header) {
              return std::make_unique<KeptMosaic>(self, header, level);
            };
          },
          "level"_a)
      .def(
          "use_plan",
          [](CommandJob& self, std::shared_ptr<cli::KeptPlan> plan) { self.host.plan = std::move(plan); },
          "plan"_a)
      .def(
          "use_scan",
          [](CommandJob& self, const Scan& scan) {
            self.host.scan = scan.files;
            self.host.stitched = scan.stitched;
          },
          "scan"_a)
      .def("share_with", &CommandJob::share_with, "cluster"_a)
      .def(
          "only_answer",
          [](CommandJob& self, const nb::bytes& request) { self.host.request = text_of(request); },
          "request"_a)
      .def_prop_ro(
          "reply",
          [](const CommandJob& self) { return nb::bytes(self.host.reply.data(), self.host.reply.size()); })
      .def_prop_ro("scan",
                   [](const CommandJob& self) {
                     return Scan{self.host.scan.value(), self.host.stitched};
                   })
      .def_ro("fields", &CommandJob::fields);
}

}  // namespace subpix::python

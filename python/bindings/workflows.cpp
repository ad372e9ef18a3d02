// Runs the workflows on Python's arrays, files and clusters.
#include <nanobind/stl/map.h>

#include <algorithm>
#include <map>
#include <variant>

#include "job.h"
#include "subpix/io/field_file.h"
#include "subpix/io/image_file.h"
#include "subpix/workflow/cameras.h"
#include "subpix/workflow/copy.h"
#include "subpix/workflow/coregister.h"
#include "subpix/workflow/devices.h"
#include "subpix/workflow/simulate.h"
#include "subpix/workflow/stitch.h"
#include "workflow/summaries/draft.h"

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

/// A scan, and where its tiles lie once it is registered.
struct Scan {
  [[nodiscard]] std::string describe() const {
    workflow::Json json = {
        {"channels", files.channels}, {"pixel_size", nullptr}, {"seams", workflow::Json::array()}};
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
    return workflow::dumped(json);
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

using AnyRequest =
    std::variant<workflow::OffsetsRequest, workflow::ResampleRequest, workflow::CoregisterRequest,
                 workflow::StitchRequest, workflow::DisparityRequest, workflow::CorrectRequest,
                 workflow::SimulatePairRequest, workflow::SimulateScanRequest, workflow::CompareRequest,
                 workflow::CopyRequest, workflow::DevicesRequest>;

AnyRequest request_named(const std::string& name) {
  using namespace workflow;
  if (name == "offsets") return OffsetsRequest();
  if (name == "resample") return ResampleRequest();
  if (name == "coregister") return CoregisterRequest();
  if (name == "disparity") return DisparityRequest();
  if (name == "correct") return CorrectRequest();
  if (name == "simulate") return SimulatePairRequest();
  if (name == "simulate_scan") return SimulateScanRequest();
  if (name == "compare") return CompareRequest();
  if (name == "copy") return CopyRequest();
  if (name == "devices") return DevicesRequest();
  if (name != "stitch") throw InputError("there is no workflow " + name);
  StitchRequest request;
  request.single_slice = true;  // Python's result describes one scan.
  return request;
}

/// A request of any kind, and the store of those of its results that stay in memory.
class Workflow final : public Job, public io::ResultStore {
 public:
  /// `allocate` makes the arrays for images that are kept.
  Workflow(const std::string& name, nb::object allocate)
      : request_(request_named(name)), allocate_(std::move(allocate)) {
    schema = std::visit([](auto& request) { return workflow::declare(request); }, request_);
  }

  /// Throws unless the workflow is of this kind.
  template <class Request>
  [[nodiscard]] Request& request() {
    return std::get<Request>(request_);
  }

  /// Returns the summary as JSON.
  [[nodiscard]] std::string run() {
    return std::visit(
        [this]<class Request>(const Request& request) {
          auto summary = workflow::run(request, observer());
          if constexpr (std::is_same_v<Request, workflow::StitchRequest>)
            scan = {std::move(summary.result.scan.value()), std::move(summary.result.registrations.front())};
          return summary.to_json(as_keyword);
        },
        request_);
  }

  /// Does only the part of another process's run that the message asks for, and returns the reply.
  [[nodiscard]] std::string answer(const std::string& message) {
    const Unlock unlocked;
    const auto* offsets = std::get_if<workflow::OffsetsRequest>(&request_);
    return offsets != nullptr ? workflow::answer(*offsets, message, observer())
                              : workflow::answer(request<workflow::StitchRequest>(), message, observer());
  }

  void share_with(nb::object cluster) {
    auto* offsets = std::get_if<workflow::OffsetsRequest>(&request_);
    (offsets != nullptr ? offsets->cluster : request<workflow::StitchRequest>().cluster) =
        &cluster_.emplace(std::move(cluster));
  }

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

  std::map<std::string, std::shared_ptr<io::FieldFile>> fields;
  Scan scan;  ///< The result of stitching.

 private:
  [[nodiscard]] workflow::Observer observer() {
    return {[this](double share) {
      done = share;
      return !cancelled;
    }};
  }

  AnyRequest request_;
  nb::object allocate_;
  std::vector<std::shared_ptr<io::Array>> arrays_;
  std::optional<PythonCluster> cluster_;
};

}  // namespace

void bind_workflows(nb::module_& module) {
  using workflow::StitchRequest;
  nb::class_<workflow::PlanCache>(module, "PlanCache").def(nb::init<>());
  nb::class_<Scan>(module, "Scan")
      .def("__init__", make_scan, "arrays"_a, "cells"_a, "stage"_a)
      .def("describe", &Scan::describe);

  nb::class_<Workflow, Job>(module, "Workflow")
      .def(nb::init<const std::string&, nb::object>(), "name"_a, "allocate"_a = nb::none())
      .def("run", &Workflow::run, nb::call_guard<Unlock>())
      .def(
          "answer",
          [](Workflow& self, const nb::bytes& message) {
            const std::string reply = self.answer(text_of(message));
            return nb::bytes(reply.data(), reply.size());
          },
          "message"_a)
      .def(
          "keep",
          [](Workflow& self, const std::string& name, const std::string& label) {
            self.option(name).set({io::Output(label, &self)});
          },
          "name"_a, "label"_a)
      .def(
          "use_plan",
          [](Workflow& self, std::shared_ptr<workflow::PlanCache> plan) {
            self.request<workflow::OffsetsRequest>().plan_cache = std::move(plan);
          },
          "plan"_a)
      .def(
          "use_scan",
          [](Workflow& self, const Scan& scan, Index level) {
            auto& request = self.request<StitchRequest>();
            request.scan = scan.files;
            request.registered = scan.stitched;
            request.mosaic.stored_level = level;
          },
          "scan"_a, "level"_a = 0)
      .def("share_with", &Workflow::share_with, "cluster"_a)
      .def_prop_ro("scan", [](const Workflow& self) { return self.scan; })
      .def_ro("fields", &Workflow::fields);
}

}  // namespace subpix::python

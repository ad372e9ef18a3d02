#include "commands.h"

#include <memory>

#include "subpix/workflow/cameras.h"
#include "subpix/workflow/coregister.h"
#include "subpix/workflow/devices.h"
#include "subpix/workflow/report.h"
#include "subpix/workflow/simulate.h"
#include "subpix/workflow/stitch.h"

namespace subpix::cli {
namespace {

template <class Request>
workflow::Summary run_workflow(const Request& request, const workflow::Observer& observer) {
  return workflow::run(request, observer);
}

/// A library's caller has the positions in the summary, but a command's user has only what was written.
workflow::Summary run_workflow(const workflow::StitchRequest& request, const workflow::Observer& observer) {
  workflow::Summary summary = workflow::run(request, observer);
  const workflow::StitchOutputs& outputs = request.outputs;
  if ((outputs.mosaic.name + outputs.positions + outputs.mist + outputs.fiji + outputs.seams).empty() &&
      !outputs.report.any())
    summary.hints.insert(summary.hints.begin(),
                         "Nothing was written: -o names a mosaic, and --positions a table.");
  return summary;
}

template <class Request>
Command with_workflow(Command command) {
  const auto request = std::make_shared<Request>();
  command.schema = workflow::declare(*request);
  command.run = [request](const workflow::Observer& observer) { return run_workflow(*request, observer); };
  return command;
}

}  // namespace

std::vector<Command> all_commands() {
  using namespace workflow;
  std::vector<Command> commands;
  commands.push_back(with_workflow<OffsetsRequest>(
      {"offsets",
       "Measure a dense field of offsets between two images",
       "An offset (down, across) means that reference pixel p lies at p + offset in the secondary. "
       "Where georeferenced images have different origins, offsets leave that difference out.",
       {"subpix offsets before.tif after.tif -o field.tif --report field.html"}}));
  commands.push_back(with_workflow<ResampleRequest>(
      {"resample",
       "Warp an image by a shift, a field or a raster of offsets",
       "out(p) = SEC(p + offset), which aligns SEC with the reference that the offsets were measured "
       "against. A pixel is NaN if a sample that it needs is missing or outside SEC.",
       {"subpix resample after.tif --offsets field.tif -o resampled.tif"}}));
  commands.push_back(with_workflow<CoregisterRequest>(
      {"coregister",
       "Align an image with a reference: offsets, a model, and resampling",
       "The output has REF's grid and all of SEC's bands; --band chooses the one that is matched. If "
       "the offsets support no model, no image is written, and the exit status is 1.",
       {"subpix coregister before.tif after.tif -o aligned.tif --report aligned.html"}}));
  commands.push_back(with_workflow<StitchRequest>(
      {"stitch",
       "Find where the tiles of a scan lie, and assemble the mosaic",
       "With several time slices, each is stitched alone, and -t1, -t2 and so on join the outputs' names.",
       {"subpix stitch 'scan/tile_r{rr}_c{cc}.tif' -o scan.ome.tif --report scan.html"}}));
  commands.push_back(with_workflow<DisparityRequest>(
      {"disparity",
       "Measure disparity and depth in a stereo pair or camera array",
       "At disparity d, a point p appears at p - d * offset in each camera. Two images need no rig: the "
       "first is the left one. By default, cell (i, j) of the result is centred on pixel (8i + 3.5, 8j + "
       "3.5).",
       {"subpix disparity left.tif right.tif --step 1 --fill -o disparity.tif",
        "subpix disparity left.tif right.tif --range 0:64 -o disparity.pfm"}}));
  commands.push_back(with_workflow<CorrectRequest>(
      {"correct",
       "Remove a lens's blur and colour fringing, and demosaic",
       "PSFS holds point-spread functions of 15x15 pixels side by side, each for the middle of its share of "
       "the frame, in one band or one for each colour. An off-centre one moves its colour back into place.",
       {"subpix correct raw.tif --bayer RGGB --psf psfs.tif -o sharp.tif"}}));
  commands.push_back(with_workflow<ReportRequest>(
      {"report",
       "Write a web page that judges and shows a saved result",
       "The images behind RESULT are sought under the names that it records, from its folder first. Given "
       "tile positions, the seams are measured anew and the positions are judged against them. --report on "
       "the job itself also records its device and time.",
       {"subpix report field.tif -o later.html"}}));
  commands.push_back(with_simulations(
      {"simulate",
       "Make a pair of images, or a tile scan, whose motion is known exactly",
       "For a pair, names that end in .tif or .tiff give GeoTIFF, and others flat binary with an ENVI "
       "header. A scan is a folder of 16-bit TIFF tiles, with tiles.csv and truth.csv. The same flags "
       "always give the same pixels. This command always runs on the CPU.",
       {"subpix simulate before.tif after.tif --size 1024 --flow 3 --truth truth.tif",
        "subpix simulate scan --tiles 3x4 --size 512"}}));
  commands.push_back(
      with_workflow<CompareRequest>({"compare",
                                     "Print the error of a field against a known truth",
                                     "An error is a measured offset less the truth at its window's centre.",
                                     {"subpix compare field.tif truth.tif"}}));
  commands.push_back(
      with_workflow<DevicesRequest>({"devices",
                                     "List the GPUs, the CPU's threads and the instruction set chosen",
                                     "Other commands take these names in --device.",
                                     {"subpix devices --json"}}));
  return commands;
}

}  // namespace subpix::cli

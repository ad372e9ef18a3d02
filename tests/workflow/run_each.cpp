// Runs every workflow from C++ in the working folder, for test_front_ends.py to compare with the other two
// front ends.
#include "subpix/workflow/cameras.h"
#include "subpix/workflow/coregister.h"
#include "subpix/workflow/simulate.h"
#include "subpix/workflow/stitch.h"

namespace {

using namespace subpix;
using namespace subpix::workflow;

template <class AnyRequest>
void run_on_cpu(AnyRequest request) {
  request.device = {Device::Kind::cpu};
  run(request);
}

}  // namespace

int main() {
  SimulateScanRequest scan;
  scan.folder = "scan";
  scan.options.grid = {2, 2};
  scan.options.tile = {192, 256};
  run_on_cpu(scan);

  OffsetsRequest offsets;
  offsets.pair.reference = "../a.tif";
  offsets.pair.secondary = "../b.tif";
  offsets.output = "field.tif";
  offsets.report.preview = "field.png";
  offsets.matching.options.window = {32, 48};
  offsets.matching.options.prior = {0, -4};
  offsets.motion.strain = true;
  run_on_cpu(offsets);

  ResampleRequest resample;
  resample.secondary = "../b.tif";
  resample.offsets = "field.tif";
  resample.output = "warped.img";
  resample.interpolation.options.kernel = {KernelType::sinc, 6};
  run_on_cpu(resample);

  CoregisterRequest coregister;
  coregister.pair = offsets.pair;
  coregister.output = "aligned.tif";
  coregister.model_output = "model.tif";
  coregister.model.type = ModelType::affine;
  coregister.matching.options.window = {32, 32};
  run_on_cpu(coregister);

  StitchRequest stitch;
  stitch.layout = "scan/tiles.csv";
  stitch.outputs.mosaic = "mosaic.ome.zarr";
  stitch.outputs.positions = "positions.csv";
  stitch.mosaic.options.alpha = 2.5;
  stitch.mosaic.channel_names = {"DAPI"};
  run_on_cpu(stitch);

  DisparityRequest disparity;
  disparity.images = {"../a.tif", "../b.tif"};
  disparity.output = "disparity.tif";
  disparity.options.range = {0, 8};
  run_on_cpu(disparity);

  CorrectRequest correct;
  correct.image = "../a.tif";
  correct.output = "colour.tif";
  correct.shot.bayer = Bayer::rggb;
  run_on_cpu(correct);
}

#include "subpix/workflow/copy.h"

#include "subpix/io/image_file.h"
#include "workflow/inputs/inputs.h"
#include "workflow/run/protection.h"
#include "workflow/run/run.h"
#include "workflow/summaries/draft.h"

namespace subpix::workflow {
namespace {

Summary copy_image(const CopyRequest& request, const Run& run) {
  check_outputs(io::image_files(request.output), request.overwrite);
  std::vector<std::unique_ptr<io::Raster>> bands;
  if (request.image.band) {
    bands.push_back(open_image(request.input, request.image));
  } else {
    bands = io::open_bands(request.input, open_options(request.image, request.input.name));
  }
  const io::Frame& frame = bands.front()->frame();
  io::ImageHeader header{bands.front()->info(), {}, bands.front()->georeference()};
  for (const auto& band : bands) header.bands.push_back(band->label());
  header.metadata = frame.metadata;
  header.metadata.insert(header.metadata.end(), frame.grid_metadata.begin(), frame.grid_metadata.end());
  protect_inputs(io::image_files(request.output), {frame});
  // A source drops NaN as its no-data value, since NaN is always missing; the file should still declare it.
  if (request.input.array && !header.info.no_data) header.info.no_data = request.input.array->no_data;

  run.begin_writing();
  io::ImageWriter writer(request.output, header, request.overwrite);
  const auto count = static_cast<double>(bands.size());
  for (int k = 0; k < std::ssize(bands); ++k)
    writer.copy(k, *bands[k], run.execution(), run.progress(k / count, (k + 1) / count));
  writer.commit();
  return SummaryDraft("Wrote " + request.output.name).finished();
}

}  // namespace

Summary run(const CopyRequest& request, const Observer& observer) {
  return perform("copy", request, observer, copy_image);
}

}  // namespace subpix::workflow

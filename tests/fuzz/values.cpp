// Flags and dates (lines of --name=value), a field's metadata (lines of NAME=value), GAMMA's parameters
// (which begin with its name), a classic netCDF header, a calibration, a lossless JPEG, or else a rig.
#include <gdal_priv.h>

#include <cmath>
#include <sstream>

#include "fuzz/give_flags.h"
#include "fuzz/targets.h"
#include "io/cameras/lossless_jpeg.h"
#include "io/field/field_format.h"
#include "io/formats/classic_netcdf.h"
#include "io/formats/gamma.h"
#include "subpix/io/depth_files.h"
#include "subpix/io/rig_file.h"
#include "subpix/workflow/cameras.h"
#include "subpix/workflow/coregister.h"
#include "subpix/workflow/simulate.h"
#include "subpix/workflow/stitch.h"

namespace subpix::fuzz {
namespace {

/// The request is never run, so nothing is opened.
template <class Request>
void read_flags_of(std::string_view command, std::string_view lines) {
  if (!lines.substr(2).starts_with(command)) return;
  Request request;
  give_flags(workflow::declare(request), lines);
  promise(request.memory_limit >= 0, "memory is not negative");
}

/// The first line names the command, as in --offsets.
void read_flags(std::string_view lines) {
  using namespace workflow;
  read_flags_of<OffsetsRequest>("offsets", lines);
  read_flags_of<ResampleRequest>("resample", lines);
  read_flags_of<CoregisterRequest>("coregister", lines);
  read_flags_of<StitchRequest>("stitch", lines);
  read_flags_of<DisparityRequest>("disparity", lines);
  read_flags_of<CorrectRequest>("correct", lines);
  read_flags_of<SimulatePairRequest>("simulate", lines);
  read_flags_of<SimulateScanRequest>("simulate", lines);
}

void read_field_header(std::string_view lines) {
  const io::GdalErrors ignored;
  io::register_drivers();
  const io::Dataset dataset(
      GetGDALDriverManager()->GetDriverByName("MEM")->Create("", 3, 2, 1, GDT_Float32, nullptr));
  CPLStringList items;
  for (const std::string& line : lines_of(lines)) items.AddString(line.c_str());
  dataset->SetMetadata(items.List());
  if (items.FindName("MERGED_WINDOWS") >= 0) dataset->GetRasterBand(1)->SetDescription(io::kWindowBand);

  const io::FieldHeader header = io::read_header("field.tif", *dataset);
  const Point last = header.grid.centre(1, 2);
  promise(std::abs(last.row) < 0x1p52 && std::abs(last.col) < 0x1p52, "centres keep their half pixels");
  promise(header.reference_size.area() > 0 && header.grid.window.area() > 0, "sizes are above 0");
}

void read_rig(std::string_view json) {
  const io::RigFile rig = io::read_rig(save("rig.json", json));
  promise(rig.focal_length.has_value() == rig.baseline.has_value(), "depth has both of its numbers or none");
  for (const io::RigFile::Camera& camera : rig.cameras) {
    promise(std::isfinite(camera.offset.down) && std::isfinite(camera.offset.across), "offsets are finite");
    promise(camera.psf.find('\0') == std::string::npos, "a file's name is whole");
  }
}

}  // namespace

void values(std::string_view input) {
  if (input.starts_with("--")) return read_flags(input);
  if (input.starts_with("CDF")) {
    std::istringstream file{std::string(input)};
    return promise(io::end_of_classic_netcdf(file) >= 0, "a length is not negative");
  }
  if (input.starts_with("Gamma")) {
    const io::GammaPar par = io::parse_gamma_par(input, "a.par");
    return promise(par.size.area() > 0 && par.line_header_bytes >= 0, "the layout is possible");
  }
  if (input.starts_with("%YAML") || input.starts_with("cam0")) {
    const io::CalibrationFile file = io::read_calibration(save("calib.txt", input), {480, 640});
    return promise(file.calibration.left.focal_length.across > 0, "a focal length is above 0");
  }
  if (input.starts_with("\xFF\xD8"))
    return promise(io::decode_lossless_jpeg(input, 4096).size() <= 4096,
                   "a chunk has no more than its samples");
  if (!input.empty() && input[0] >= 'A' && input[0] <= 'Z') return read_field_header(input);
  read_rig(input);
}

}  // namespace subpix::fuzz

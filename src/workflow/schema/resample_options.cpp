// The options of resampling and of coregistration.
#include <limits>

#include "subpix/workflow/coregister.h"
#include "workflow/schema/builder.h"

namespace subpix::workflow {
namespace {

void add_bandwidth(SchemaBuilder& schema, std::optional<Offset>& bandwidth) {
  const auto assign = [&bandwidth](const Value& value) {
    bandwidth.reset();
    if (is_word(value, "auto")) return;
    const std::vector<double> shares = numbers_of(value, 1, 2, "one number or two");
    bandwidth = {shares.front(), shares.back()};
  };
  const auto value = [&bandwidth] {
    if (!bandwidth) return word("auto");
    return bandwidth->down == bandwidth->across ? value_of(bandwidth->down) : value_of(*bandwidth);
  };
  schema
      .add_custom("bandwidth", "B|DOWN,ACROSS", {Option::Type::number, Option::Type::numbers},
                  "The share of the sampling rate that the spectrum fills", assign, value)
      .words = {"auto"};
}

void add_doppler(SchemaBuilder& schema, std::optional<double>& centroid, io::Input& raster) {
  const auto assign = [&centroid, &raster](const Value& value) {
    centroid.reset();
    raster = {};
    try {
      if (!is_word(value, "auto")) read(value, centroid);
    } catch (const BadValue&) {
      reword_error("auto, a number or a raster", [&] { read(value, raster); });
    }
  };
  const auto value = [&centroid, &raster] {
    return !raster.empty() ? value_of(raster) : centroid ? value_of(centroid) : word("auto");
  };
  schema
      .add_custom("doppler", "auto|VALUE|RASTER", {Option::Type::number, Option::Type::raster},
                  "The centroid in cycles per row; a raster is on SEC's grid", assign, value)
      .words = {"auto"};
}

void add_carrier_polynomial(SchemaBuilder& schema, CarrierPolynomial& carrier) {
  const auto assign = [&carrier](const Value& value) {
    carrier.coefficients.clear();
    for (const Value& row : items_of(value, ";")) {
      carrier.coefficients.push_back(
          numbers_of(row, 1, std::numeric_limits<std::size_t>::max(), "numbers with commas between them"));
    }
  };
  const auto value = [&carrier] {
    std::vector<Value> rows;
    rows.reserve(carrier.coefficients.size());
    for (const std::vector<double>& row : carrier.coefficients) rows.push_back(value_of(row));
    return list_of(rows, ';');
  };
  schema.add_custom("carrier", "C00,C01;C10,...", {Option::Type::number_rows},
                    "A phase in radians: the sum of Cij row^i col^j on SEC's grid", assign, value);
  schema.add("carrier-origin", "ROW,COL", carrier.origin, "Subtracted from its row and column,");
  schema.add("carrier-scale", "ROWS,COLS", carrier.scale, "which are then divided by these");
}

void add_range_axis(SchemaBuilder& schema, const std::string& name, std::optional<RangeAxis>& axis,
                    const std::string& help) {
  schema.add_custom(
      name, "NEAR,SPACING,WAVELENGTH", {Option::Type::numbers}, help,
      [&axis](const Value& value) {
        const std::vector<double> metres = numbers_of(value, 3, 3, "three lengths in metres");
        axis = {metres[0], metres[1], metres[2]};
      },
      [&axis] {
        return axis ? list_of({{axis->near}, {axis->spacing}, {axis->wavelength}}) : Value{};
      });
}

}  // namespace

std::vector<KernelType> kernel_types() {
  using enum KernelType;
  return {optimal, nearest, bilinear, bicubic, spline, sinc};
}

void add_kernel(SchemaBuilder& schema, KernelOptions& kernel, io::Input& sinc_table) {
  schema.add_choice("kernel", kernel_types(), kernel.type,
                    "optimal has the least error; use nearest for labels");
  schema
      .add_custom(
          "taps", "N", {Option::Type::integer}, "On each axis, for optimal, spline and sinc",
          [&kernel](const Value& value) {
            read(value, kernel.taps);
            require(kernel.taps >= 1, "a whole number from 1 up");
          },
          [&kernel] { return kernel.taps == 0 ? Value{} : value_of(kernel.taps); })
      .shown_default = "8; spline 6";
  schema.add("sinc-phases", "N", kernel.sinc.phases, "Positions tabulated between two pixels");
  schema.add("sinc-beta", "SHARE", kernel.sinc.beta, "The sinc's cut-off, over the sampling limit");
  schema.add("sinc-pedestal", "HEIGHT", kernel.sinc.pedestal, "Of its window's ends: 0 is Hann, 1 no window");
  schema.add("sinc-table", "RASTER", sinc_table,
             "Your own weights: a row for each phase, a column for each tap");
  schema.add_ranges({ranges::kSincPhases, ranges::kSincBeta, ranges::kSincPedestal});
}

void add_interpolation(SchemaBuilder& schema, InterpolationRequest& interpolation) {
  ResampleOptions& options = interpolation.options;
  schema.group("Interpolation");
  add_kernel(schema, options.kernel, interpolation.sinc_table);
  add_bandwidth(schema, options.bandwidth);

  schema.group("Complex radar images (giving `doppler` or `carrier` turns estimation off)");
  add_doppler(schema, options.doppler, interpolation.doppler);
  schema.add("line-rate", "HZ", options.line_rate, "Rows a second; `doppler` is then in Hz")
      .shown_default.clear();
  add_carrier_polynomial(schema, interpolation.carrier);
  add_range_axis(schema, "flatten-reference", interpolation.flatten_reference,
                 "Remove the fringes of the range offset; in metres");
  add_range_axis(schema, "flatten-secondary", interpolation.flatten_secondary, "Needed with it");
  schema.add_ranges({ranges::kBandwidth, ranges::kLineRate});
}

Schema declare(ResampleRequest& request) {
  SchemaBuilder schema;
  schema.add_positional("secondary", "SEC", request.secondary,
                        "The image to warp: anything that GDAL opens, with all its bands");
  schema.add_output(request.output, "A .tif gives GeoTIFF, and other names ENVI");
  add_report(schema, request.report, "the result");
  add_resume(schema, request.resume);
  schema.group("Offsets (give one of the first two)");
  schema.add("offsets", "FIELD", request.offsets, "A field, or a raster whose two bands are down and across");
  schema.add("shift", "DOWN,ACROSS", request.shift, "The same offset everywhere, in pixels");
  schema.add("like", "REF", request.like, "Gives the output its grid [the field's reference, or else SEC]");
  schema.add_switch("ignore-georeferencing", request.ignore_georeferencing,
                    "Place SEC by the offsets alone, whatever its map or control points say");
  add_interpolation(schema, request.interpolation);
  schema.group("Input (for a REF with no header, write `like-shape` and `like-dtype`)");
  add_image(schema, request.image, "", "From 1; by default every band is resampled");
  schema.group("");
  add_image(schema, request.like_image, "like-");
  add_common(schema, request);
  return schema.finish();
}

Schema declare(CoregisterRequest& request) {
  using enum ModelType;
  SchemaBuilder schema;
  schema.add_output(request.output, "SEC on REF's grid. A .tif gives GeoTIFF, and other names ENVI");
  schema.add("save-field", "FILE", request.field_output, "Also write the measured offsets");
  schema.add("save-model", "FILE", request.model_output,
             "Also write the model, as a field that resample takes");
  add_report(schema, request.report, "the result");
  add_resume(schema, request.resume);
  schema.group("Model");
  schema.add_choice<ModelType>("model", {automatic, shift, affine, polynomial, rubbersheet},
                               request.model.type, "auto takes the simplest that the offsets support");
  schema.add("degree", "N", request.model.degree, "The polynomial's");
  schema.add_ranges({ranges::kDegree});
  add_matching(schema, request.matching);
  add_interpolation(schema, request.interpolation);
  add_pair(schema, request.pair);
  add_common(schema, request);
  return schema.finish();
}

}  // namespace subpix::workflow

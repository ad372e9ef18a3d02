// The options of disparity and of correction.
#include <cctype>

#include "workflow/schema/builder.h"

namespace subpix::workflow {

void add_shot(SchemaBuilder& schema, ShotOptions& shot) {
  schema.group("Input");
  Option& bayer =
      schema.add_choice<Bayer>("bayer", {Bayer::rggb, Bayer::grbg, Bayer::gbrg, Bayer::bggr}, shot.bayer,
                               "The images are raw mosaics that begin with these colours [a DNG's own]");
  bayer.assign = [in_capitals = bayer.assign](const Value& value) {
    std::string colours = to_string(value);
    for (char& letter : colours) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    in_capitals(word(colours));
  };
  add_image(schema, shot.image, "", "From 1; by default a colour image keeps its colours");
}

Schema declare(DisparityRequest& request) {
  SchemaBuilder schema;
  schema.add_images(request.images, "2 to 16 images of one size: grey, colour or raw mosaics");
  schema.add_output(request.output,
                    "Bands disparity, confidence and any depth; or a .pfm map, or a .ply cloud");
  schema.add("step", "8|1", request.options.step,
             "A value for each 8x8 pixels, or for each pixel, which .pfm and .ply imply");
  schema.add_switch("fill", request.options.fill,
                    "Fill the gaps from the background, with a confidence of 0");
  add_report(schema, request.report, "the disparity");

  schema.group("Matching");
  std::optional<DisparityRange>& range = request.options.range;
  schema.add_custom(
      "range", "MIN:MAX", {Option::Type::numbers},
      "The disparities to accept, in pixels for an offset of 1 [found]",
      [&range](const Value& value) {
        const std::vector<double> ends = numbers_of(list_of(items_of(value, ":")), 2, 2, "MIN:MAX");
        range = {ends[0], ends[1]};
      },
      [&range] {
        return range ? list_of({{range->least}, {range->most}}, ':') : Value{};
      });
  schema.add_path("rig", "FILE", request.rig, Option::Type::path,
                  "JSON with each camera's offset, and any point-spread functions");
  schema.add_path("calibration", "FILE", request.calibration, Option::Type::path,
                  "Middlebury's calib.txt or OpenCV's stereo YAML: rectifies a pair, and gives depth");
  schema.add("psf", "PSFS", request.psf, "Point-spread functions for each camera that has none in the rig");
  schema.add("init", "MAP", request.initial, "Refine this map, of pixels or of tiles, in place of matching");
  schema.add("init-scale", "FACTOR", request.initial_scale,
             "From its values to pixels: 0.0625 for OpenCV's integers [the file's own]");

  schema.group("More outputs");
  schema.add("fused", "FILE", request.fused, "The aligned views, merged into one image");
  schema.add("surfaces", "FILE", request.surfaces,
             "Each tile's correlation surface, with a band for each baseline");
  schema.add("surface-radius", "PIXELS", request.options.surface_radius, "How far a surface reaches");
  schema.add_ranges({ranges::kSurfaceRadius});
  add_shot(schema, request.shot);
  add_common(schema, request);
  return schema.finish();
}

Schema declare(CorrectRequest& request) {
  SchemaBuilder schema;
  schema.add_positional("image", "IMAGE", request.image,
                        "Grey, colour or a raw mosaic: anything that GDAL opens");
  schema.add_output(request.output, "In floating point; a .tif gives GeoTIFF, and other names ENVI");
  add_report(schema, request.report, "the result");
  schema.group("Correction");
  schema.add("psf", "PSFS", request.psf,
             "The point-spread functions; without them a mosaic is only demosaiced");
  schema.add("noise", "RATIO", request.options.noise,
             "Noise over signal power, such as 0.004; less sharpens more [measured]");
  schema.add_ranges({ranges::kNoiseRatio});
  add_shot(schema, request.shot);
  add_common(schema, request);
  return schema.finish();
}

}  // namespace subpix::workflow

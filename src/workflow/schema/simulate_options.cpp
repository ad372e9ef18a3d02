// The options of simulation, and of comparison with its truth.
#include "subpix/workflow/simulate.h"
#include "workflow/schema/builder.h"

namespace subpix::workflow {

Schema declare(SimulatePairRequest& request) {
  SchemaBuilder schema;
  SceneOptions& options = request.options;
  schema.add_positional("reference", "REF", request.reference, "The reference image to write");
  schema.add_positional("secondary", "SEC", request.secondary, "The secondary image to write");
  schema.add("size", "N|ROWSxCOLS", options.size, "Of an image, in pixels");
  schema.add("seed", "N", options.seed, "Chooses the random pattern");

  schema.group("A pair");
  schema.add("truth", "FILE", request.truth, "Also write each pixel's offset, as bands down and across");
  schema.add_choice<Pattern>("pattern", {Pattern::speckle, Pattern::texture}, options.pattern,
                             "Radar (complex64) or optical (float32)");
  schema.add("coherence", "VALUE", options.coherence, "The correlation of the aligned images");
  schema.add("doppler", "CYCLES", options.doppler, "The speckle's carrier at the middle row, per row");
  schema.add("doppler-rate", "CYCLES", options.doppler_rate,
             "Its change per row; Sentinel-1's TOPS has 0.0072");

  schema.group("A pair's motion, in pixels (the two add up)");
  schema.add("shift", "DOWN,ACROSS", options.shift, "Moves the whole scene");
  schema.add("flow", "SPEED", options.flow, "The top speed of a glacier that winds down the image");
  schema.add_ranges({ranges::kSceneSize, ranges::kCoherence, ranges::kSceneDoppler, ranges::kSceneDopplerRate,
                     ranges::kSceneShift, ranges::kFlow});
  add_common(schema, request);
  return schema.finish();
}

Schema declare(SimulateScanRequest& request) {
  SchemaBuilder schema;
  ScanSceneOptions& options = request.options;
  schema.add_positional("folder", "FOLDER", request.folder, "The folder to write the scan into").types = {
      Option::Type::output};
  schema.add("size", "N|ROWSxCOLS", options.tile, "Of a tile, in pixels");
  schema.add("seed", "N", options.seed, "Chooses the random pattern");

  schema.group("A scan");
  schema.add("tiles", "N|ROWSxCOLS", options.grid, "Make a scan with this grid of tiles")
      .shown_default.clear();
  schema.add("overlap", "PERCENT", options.overlap, "Of neighbouring tiles");
  schema.add("jitter", "PIXELS", options.jitter, "The standard deviation of the stage's error");
  schema.add("backlash", "PIXELS", options.backlash, "Moves odd rows to the right");
  schema.add("angle", "DEGREES", options.angle, "Between the camera's axes and the stage's");
  schema.add("shading", "SHARE", options.shading, "The light lost in a tile's corners");
  schema.add("sensor-pattern", "COUNTS", options.sensor_pattern, "Noise that is the same in every tile");
  schema.add("noise", "COUNTS", options.noise, "Noise that is not; the finest detail has 200");
  schema.add("empty", "SHARE", options.empty, "The part of the slide that is bare");
  schema.add_ranges({ranges::kTileSize, ranges::kTiles, ranges::kScanOverlap, ranges::kJitter,
                     ranges::kBacklash, ranges::kAngle, ranges::kShading, ranges::kSensorPattern,
                     ranges::kScanNoise, ranges::kEmpty});
  add_common(schema, request);
  return schema.finish();
}

Schema declare(CompareRequest& request) {
  SchemaBuilder schema;
  schema.add_positional("field", "FIELD", request.field, "A field from 'subpix offsets'");
  schema.add_positional("truth", "TRUTH", request.truth,
                        "Another field, or a raster of down and across on the reference's grid");
  add_common(schema, request);
  return schema.finish();
}

}  // namespace subpix::workflow

// The options of stitching.
#include <algorithm>

#include "subpix/workflow/stitch.h"
#include "workflow/schema/builder.h"

namespace subpix::workflow {
namespace {

void add_sub_grid(SchemaBuilder& schema, std::optional<Rect>& cells) {
  const auto assign = [&cells](const Value& value) {
    reword_error("ROW,COL,ROWSxCOLS, such as 0,2,3x4", [&] {
      const std::vector<Value> parts = items_of(value);
      require(parts.size() == 3 || parts.size() == 4, "three parts");
      const auto size = as<Size>(parts.size() == 3 ? parts[2] : list_of({parts[2], parts[3]}));
      cells = Rect{as<Index>(parts[0]), as<Index>(parts[1]), size.rows, size.cols};
    });
  };
  schema.add_custom("sub-grid", "ROW,COL,ROWSxCOLS", {Option::Type::numbers}, "Stitch only these cells",
                    assign, [&cells] {
                      return cells ? list_of({{cells->row}, {cells->col}, value_of(cells->size())}) : Value{};
                    });
}

void add_times(SchemaBuilder& schema, std::vector<TimeRange>& times) {
  const auto assign = [&times](const Value& value) {
    times.clear();
    if (is_word(value, "all")) return;
    reword_error("a list of numbers and rising ranges, such as 1-5,8", [&] {
      for (const Value& item : items_of(value)) {
        const std::vector<Value> ends = items_of(item, "-");
        times.push_back({as<int>(ends.front()), as<int>(ends.back())});
        require(ends.size() <= 2 && times.back().first <= times.back().last, "a rising range");
      }
    });
  };
  const auto value = [&times] {
    std::vector<Value> items;
    items.reserve(times.size());
    for (const auto& [first, last] : times)
      items.push_back(first == last ? value_of(first) : list_of({value_of(first), value_of(last)}, '-'));
    return list_of(items);
  };
  schema
      .add_custom("time", "LIST", {Option::Type::integer, Option::Type::numbers},
                  "The time slices to stitch, such as 1-5,8", assign, value)
      .shown_default = "all";
}

void add_layout(SchemaBuilder& schema, StitchRequest& request) {
  using enum io::GridOrigin;
  using enum io::Numbering;
  Option& layout = schema.add_positional("layout", "LAYOUT", request.layout,
                                         "A CSV of file,row,col or file,x,y; a pattern such as "
                                         "'scan/r{rr}_c{cc}.tif'; MIST's or Fiji's positions; or "
                                         "OME-TIFF: a file, a companion or a folder");
  layout.types = {Option::Type::path};
  layout.required = !request.scan;

  io::ScanOptions& options = request.reading;
  schema.group(kLayoutGroup);
  add_sub_grid(schema, options.sub_grid);
  add_times(schema, request.times);
  schema.add("z", "N", options.z, "The focal plane, from 1; by default the first");
  schema.add("pixel-size", "UM", options.pixel_size, "In micrometres; by default what the tiles state");
  schema.add("stage-unit", "UNIT", options.stage_unit,
             "Of stage positions that state none, such as um or mm; by default pixel in a CSV, um in OME");
  schema.add_path("tile-dir", "FOLDER", options.tile_dir, Option::Type::path,
                  "Where listed tiles are; by default beside LAYOUT");

  io::PatternOptions& pattern = options.pattern;
  schema.group(kPatternGroup);
  schema.add("grid", "ROWSxCOLS", pattern.grid, "The size of the grid, which a sequence such as {ppp} needs");
  schema.add_choice<io::GridOrigin>("origin", {upper_left, upper_right, lower_left, lower_right},
                                    pattern.origin, "The corner in which the numbers begin");
  schema.add_choice<io::Numbering>("numbering", {rows, rows_snake, columns, columns_snake}, pattern.numbering,
                                   "The path of a sequence; a snake runs every second pass backwards");
  schema.add("first-tile", "N", pattern.first_tile,
             "The sequence's first number; by default found from the files");
  schema.add("first-row", "N", pattern.first_row, "The first row's number, likewise");
  schema.add("first-col", "N", pattern.first_col, "The first column's number, likewise");
}

void add_overlap(SchemaBuilder& schema, StitchOptions& options) {
  const auto assign = [&options](const Value& value) {
    const std::vector<Value> both = items_of(value);
    reword_error("one or two numbers", [&] {
      require(both.size() <= 2, "two at most");
      // A request may pin one axis alone.
      for (const auto& [part, target] :
           {std::pair{&both.front(), &options.overlap_down}, {&both.back(), &options.overlap_across}}) {
        if (!std::holds_alternative<std::monostate>(part->content)) read(*part, *target);
      }
    });
  };
  const auto value = [&options] {
    const Value down = value_of(options.overlap_down);
    return options.overlap_down == options.overlap_across ? down
                                                          : list_of({down, value_of(options.overlap_across)});
  };
  schema.add_custom("overlap", "PERCENT|DOWN,ACROSS", {Option::Type::number, Option::Type::numbers},
                    "Of a grid's tiles; by default it is found", assign, value);
}

void add_mosaic_options(SchemaBuilder& schema, MosaicRequest& mosaic) {
  MosaicOptions& options = mosaic.options;
  schema.group(kMosaicGroup);
  schema
      .add_choice<Blend>("blend", {Blend::overlay, Blend::average, Blend::linear}, options.blend,
                         "Where tiles overlap")
      .shown_default = "linear; overlay with `whole-pixels`";
  schema.add("alpha", "POWER", options.alpha, "Of the linear blend's weight; more shortens the transition");
  schema.add_switch("whole-pixels", options.whole_pixels, "Round the positions, and leave values untouched");
  schema.add_choice("kernel", kernel_types(), options.kernel.type,
                    "bilinear never rings; spline and optimal keep more fine detail");
  schema.add("flat", "RASTER", mosaic.flat,
             "Divide tiles by this: one band or page, or one for each channel");
  schema.add("dark", "RASTER", mosaic.dark, "Subtract this from tiles first");
  schema.add_choice<io::Compression>("compression", {io::Compression::deflate, io::Compression::none},
                                     mosaic.compression, "Both are lossless");
  const auto assign = [&names = mosaic.channel_names](const Value& value) {
    names.clear();
    for (const Value& item : items_of(value)) {
      std::string& name = names.emplace_back(to_string(item));
      name.erase(0, name.find_first_not_of(' ')).erase(name.find_last_not_of(' ') + 1);
    }
  };
  schema.add_custom("channel-names", "NAME,...", {Option::Type::names},
                    "In place of the tiles' own; RGB becomes three channels", assign,
                    [&mosaic] { return value_of(mosaic.channel_names); });
}

}  // namespace

Schema declare(StitchRequest& request) {
  using enum Option::Type;
  SchemaBuilder schema;
  StitchOutputs& outputs = request.outputs;
  schema.add_output(outputs.mosaic, "The mosaic: a pyramid named .ome.tif or .ome.zarr").required = false;
  schema.add_path("positions", "FILE", outputs.positions, output,
                  "Each tile's top-left pixel in the mosaic, as CSV");
  schema.add_path("mist-positions", "FILE", outputs.mist, output,
                  "The same as MIST's global positions, in whole pixels");
  schema.add_path("fiji-positions", "FILE", outputs.fiji, output, "The same as Fiji's TileConfiguration");
  schema.add_path("seams", "FILE", outputs.seams, output,
                  "Each seam's shift, score, residual and status, as CSV");
  add_report(schema, outputs.report, "the mosaic and its seams");
  add_resume(schema, request.resume);
  add_layout(schema, request);

  StitchOptions& options = request.registration;
  schema.group(kRegistrationGroup);
  schema.add_path("reuse", "FILE", request.reuse, path,
                  "Take the positions from a file in any of the three formats");
  schema
      .add("channel", "N|NAME", request.channel,
           "The one to register, from 1; by default the first, or the grey of RGB")
      .types.push_back(integer);
  add_overlap(schema, options);
  schema.add("search", "PIXELS", options.search, "The first search's reach; by default it is found");
  schema.add("repeatability", "PIXELS", options.repeatability,
             "How far the stage may miss; by default it is found");
  schema.add("bin", "N", options.bin, "Register on bins of NxN pixels; 0 chooses");

  add_mosaic_options(schema, request.mosaic);
  schema.add_ranges({ranges::kPixelSize, ranges::kOverlap, ranges::kSeamSearch, ranges::kRepeatability,
                     ranges::kBin, ranges::kAlpha});
  add_common(schema, request);
  return schema.finish();
}

}  // namespace subpix::workflow

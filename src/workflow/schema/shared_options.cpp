// The options that most workflows have, and the workflows that have few others.
#include <strings.h>

#include <algorithm>
#include <filesystem>

#include "subpix/io/raster.h"
#include "subpix/workflow/copy.h"
#include "subpix/workflow/devices.h"
#include "subpix/workflow/report.h"
#include "workflow/schema/builder.h"

namespace subpix::workflow {
namespace {

/// Adds a file of a report, whose name must have one of the extensions.
Option& add_report_file(SchemaBuilder& schema, const std::string& name, std::string& target,
                        const std::vector<std::string>& extensions, const std::string& help) {
  Option& option = schema.add_path(name, "FILE", target, Option::Type::output, help);
  option.effect = Option::Effect::none;
  option.assign = [&target, extensions](const Value& value) {
    target = to_string(value);
    const auto fits = [&](const std::string& extension) {
      return strcasecmp(std::filesystem::path(target).extension().c_str(), extension.c_str()) == 0;
    };
    require(std::ranges::any_of(extensions, fits), "a name that ends in " + extensions.front());
  };
  return option;
}

void add_preview(SchemaBuilder& schema, ReportNames& names, const std::string& main_picture) {
  add_report_file(schema, "preview", names.preview, {".png"},
                  "Also write a picture (.png) of " + main_picture);
}

}  // namespace

void add_resources(SchemaBuilder& schema, Device& device, int& threads, Index& memory) {
  using enum Option::Type;
  Option& where = schema.add_custom(
      "device", "auto|cpu|cuda[:N]", {text}, "auto takes the GPU for jobs long enough to repay it",
      [&device](const Value& value) {
        try {
          device = parse_device(to_string(value));
        } catch (const OptionError&) {
          throw BadValue("auto, cpu, cuda or cuda:N");
        }
      },
      [&device] { return word(to_string(device)); });
  where.words = {"auto", "cpu", "cuda"};
  where.effect = Option::Effect::rounding;

  Option& cores = schema.add("threads", "N", threads, "CPU threads; 0 uses every core");
  cores.effect = Option::Effect::none;
  cores.assign = [&threads](const Value& value) {
    read(value, threads);
    require(threads >= 0, "a whole number from 0 up");
  };

  Option& bytes = schema.add("memory", "BYTES", memory,
                             "The most to use, such as 2G; 0 is 3/4 of what the machine or container has");
  bytes.types = {integer, text};
  bytes.effect = Option::Effect::none;
  bytes.assign = [&memory](const Value& value) { memory = bytes_of(value); };
}

void add_common(SchemaBuilder& schema, Request& request) {
  schema.group("Common to all commands");
  add_resources(schema, request.device, request.threads, request.memory_limit);
  schema.add_switch("overwrite", request.overwrite, "Replace outputs that exist").effect =
      Option::Effect::none;
}

void add_report(SchemaBuilder& schema, ReportNames& names, const std::string& main_picture) {
  add_report_file(schema, "report", names.page, {".html", ".htm"},
                  "Also write a web page (.html) that judges and shows the result");
  add_preview(schema, names, main_picture);
}

void add_resume(SchemaBuilder& schema, bool& resume) {
  schema.add_switch("resume", resume, "Go on where the same command stopped, if it did").effect =
      Option::Effect::none;
}

void add_image(SchemaBuilder& schema, ImageOptions& image, const std::string& prefix,
               const std::string& band_help) {
  schema.add(prefix + "band", "N", image.band, band_help);
  schema.add(prefix + "frequency", "A|B", image.frequency, "In a NISAR file that has both");
  schema.add(prefix + "polarisation", "POL", image.polarisation,
             "Such as HH, in a radar product with several");
  schema.add(prefix + "swath", "NAME", image.swath, "Such as IW1, in a Sentinel-1 product with several");
  schema.add(prefix + "no-data", "VALUE", image.no_data,
             "Marks missing pixels, in place of the file's own value");
  schema.add(prefix + "shape", "ROWSxCOLS", image.shape, "Read a file with no header: one band, row by row");

  std::string types;
  for (const std::string& type : io::raw_dtypes()) types += (types.empty() ? "" : ", ") + type;
  Option& dtype = schema.add(prefix + "dtype", "TYPE", image.dtype, "Its samples: " + types);
  dtype.types = {Option::Type::sample_type};
  dtype.words = io::raw_dtypes();
  dtype.assign = [&image, types](const Value& value) {
    image.dtype = to_string(value);
    require(std::ranges::count(io::raw_dtypes(), *image.dtype) > 0, "one of " + types);
  };

  schema.add_words(
      prefix + "byte-order", {"little", "big"}, "Its byte order [little]",
      [&image](std::size_t index) {
        image.byte_order = index == 0 ? io::ByteOrder::little : io::ByteOrder::big;
      },
      [&image] {
        return image.byte_order ? word(image.byte_order == io::ByteOrder::big ? "big" : "little") : Value{};
      });
}

void add_pair(SchemaBuilder& schema, ImagePair& pair) {
  schema.add_positional("reference", "REF", pair.reference,
                        "The reference image: anything that GDAL opens, real or complex");
  schema.add_positional("secondary", "SEC", pair.secondary, "The secondary image, which may differ in size");
  schema.group("Input (for one image alone, write `reference-band`, `secondary-shape` and so on)");
  add_image(schema, pair.both);
  schema.add_switch("ignore-georeferencing", pair.ignore_georeferencing,
                    "Pair the two pixel for pixel, whatever their maps or control points say");
  schema.group("");
  add_image(schema, pair.reference_only, "reference-");
  add_image(schema, pair.secondary_only, "secondary-");
}

Schema declare(ReportRequest& request) {
  SchemaBuilder schema;
  schema
      .add_positional("result", "RESULT", request.result,
                      "A field, an aligned or corrected image, a disparity map, tile positions or a mosaic")
      .types = {Option::Type::path};
  add_report_file(schema, "output", request.report.page, {".html", ".htm"},
                  "The page [RESULT's name with .html, unless `preview` is given]")
      .letter = 'o';
  add_preview(schema, request.report, "the page's main figure");
  schema.group("Inputs that have moved");
  schema.add("reference", "RASTER", request.reference,
             "The reference, or the image that was corrected or matched");
  schema.add("secondary", "RASTER", request.secondary, "The image that was aligned");
  schema.group("For tile positions");
  schema.add_path("tile-dir", "FOLDER", request.tile_dir, Option::Type::path,
                  "Where the tiles are; by default beside RESULT");
  schema.add("channel", "N|NAME", request.channel, "The one to measure, from 1; by default the first")
      .types.push_back(Option::Type::integer);
  add_common(schema, request);
  return schema.finish();
}

Schema declare(CopyRequest& request) {
  SchemaBuilder schema;
  schema.add_positional("image", "IMAGE", request.input, "The image to copy");
  schema.add_output(request.output, "A .tif gives GeoTIFF, and other names ENVI");
  schema.group("Input");
  add_image(schema, request.image, "", "From 1; by default all are read");
  add_common(schema, request);
  return schema.finish();
}

Schema declare(DevicesRequest& request) {
  SchemaBuilder schema;
  add_common(schema, request);
  return schema.finish();
}

}  // namespace subpix::workflow

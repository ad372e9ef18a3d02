#include "io/mosaic/metadata.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <regex>
#include <sstream>

#include "io/mosaic/deflate.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

using Json = nlohmann::ordered_json;

struct TypeNames {
  const char* ome;
  const char* zarr;  ///< Without the byte order.
  Window range;      ///< Empty for floating point.
};

TypeNames names_of(SampleType type) {
  switch (type) {
    case SampleType::uint8:
      return {"uint8", "u1", {0, 255}};
    case SampleType::uint16:
      return {"uint16", "u2", {0, 65535}};
    case SampleType::int16:
      return {"int16", "i2", {-32768, 32767}};
    case SampleType::float32:
      return {"float", "f4", {}};
    case SampleType::float64:
      return {"double", "f8", {}};
    default:
      throw InputError("a mosaic takes real samples");
  }
}

/// Valid UTF-8, without the characters that XML cannot hold even as escapes.
std::string as_text(const std::string& bytes) {
  static const std::regex kNotXml("[\\x00-\\x08\\x0B\\x0C\\x0E-\\x1F]|\uFFFE|\uFFFF");
  const Json valid = Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
  return std::regex_replace(valid.get<std::string>(), kNotXml, "\uFFFD");
}

std::string channel_name(const MosaicHeader& header, Index channel) {
  if (!header.channel_names.empty() && !header.channel_names[channel].empty())
    return as_text(header.channel_names[channel]);
  return header.rgb ? std::array{"Red", "Green", "Blue"}[channel] : fmt::format("Channel {}", channel + 1);
}

const char* channel_colour(const MosaicHeader& header, Index channel, Index channels) {
  // Blue comes first, since the first channel is usually the nuclear stain.
  constexpr std::array kColours = {"0000FF", "00FF00", "FF0000", "FF00FF", "00FFFF", "FFFF00"};
  if (channels == 1) return "FFFFFF";
  return kColours[header.rgb ? 2 - channel : channel % std::ssize(kColours)];
}

Json zarr_window(const MosaicHeader& header, SampleType type, Window window) {
  Window range = names_of(type).range;
  if (header.rgb && type == SampleType::uint8) window = range;
  if (window.low > window.high) window = {0, 1};
  if (window.low == window.high) window = {std::min(window.low, 0.0), std::max(window.high, 0.0)};
  if (range.low > range.high) range = {std::min(window.low, 0.0), window.high};
  return {{"min", range.low}, {"max", range.high}, {"start", window.low}, {"end", window.high}};
}

Json zarr_level(const MosaicHeader& header, int level) {
  const Offset pixel = header.pixel_size.value_or(Offset{1, 1});
  const double factor = std::ldexp(1, level);
  // The first pixel lies amid the full-size ones that it averages.
  const double middle = (factor - 1) / 2;
  const Json scale{{"type", "scale"}, {"scale", {1.0, factor * pixel.down, factor * pixel.across}}};
  const Json translation{{"type", "translation"},
                         {"translation", {0.0, middle * pixel.down, middle * pixel.across}}};
  return {{"path", std::to_string(level)}, {"coordinateTransformations", {scale, translation}}};
}

std::string creator() {
  return fmt::format("subpix {}", version());
}

}  // namespace

std::string ome_xml(const MosaicHeader& header, const MosaicShape& shape) {
  constexpr const char* kSchema = "http://www.openmicroscopy.org/Schemas/OME/2016-06";
  const auto set = [](pugi::xml_node node, const char* name, const auto& value) {
    node.append_attribute(name) = fmt::format("{}", value).c_str();
  };
  pugi::xml_document document;
  const pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");
  pugi::xml_node ome = document.append_child("OME");
  set(ome, "xmlns", kSchema);
  set(ome, "xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance");
  set(ome, "xsi:schemaLocation", fmt::format("{0} {0}/ome.xsd", kSchema));
  set(ome, "Creator", creator());
  pugi::xml_node image = ome.append_child("Image");
  set(image, "ID", "Image:0");
  set(image, "Name", "mosaic");

  pugi::xml_node pixels = image.append_child("Pixels");
  set(pixels, "ID", "Pixels:0");
  set(pixels, "DimensionOrder", "XYCZT");
  set(pixels, "Type", names_of(shape.type).ome);
  set(pixels, "SizeX", shape.size().cols);
  set(pixels, "SizeY", shape.size().rows);
  set(pixels, "SizeC", shape.channels());
  set(pixels, "SizeZ", 1);
  set(pixels, "SizeT", 1);
  set(pixels, "Interleaved", shape.samples > 1);
  set(pixels, "BigEndian", std::endian::native == std::endian::big);
  if (header.pixel_size) {
    set(pixels, "PhysicalSizeX", header.pixel_size->across);
    set(pixels, "PhysicalSizeXUnit", "\u00B5m");
    set(pixels, "PhysicalSizeY", header.pixel_size->down);
    set(pixels, "PhysicalSizeYUnit", "\u00B5m");
  }
  for (Index plane = 0; plane < shape.planes; ++plane) {
    const pugi::xml_node channel = pixels.append_child("Channel");
    set(channel, "ID", fmt::format("Channel:0:{}", plane));
    if (shape.samples == 1) set(channel, "Name", channel_name(header, plane));
    set(channel, "SamplesPerPixel", shape.samples);
  }
  const pugi::xml_node data = pixels.append_child("TiffData");
  set(data, "IFD", 0);
  set(data, "PlaneCount", shape.planes);

  std::ostringstream text;
  document.save(text, "", pugi::format_raw, pugi::encoding_utf8);
  return text.str();
}

std::string zarr_attributes(const MosaicHeader& header, const MosaicShape& shape,
                            std::span<const Window> windows) {
  Json axes = Json::array();
  axes.push_back({{"name", "c"}, {"type", "channel"}});
  for (const char* name : {"y", "x"}) {
    axes.push_back({{"name", name}, {"type", "space"}});
    if (header.pixel_size) axes.back()["unit"] = "micrometer";
  }
  Json levels = Json::array();
  for (int level = 0; level < std::ssize(shape.levels); ++level) levels.push_back(zarr_level(header, level));
  Json channels = Json::array();
  for (Index channel = 0; channel < shape.planes; ++channel) {
    channels.push_back({{"label", channel_name(header, channel)},
                        {"color", channel_colour(header, channel, shape.planes)},
                        {"active", true},
                        {"window", zarr_window(header, shape.type, windows[channel])}});
  }

  Json attributes;
  attributes["multiscales"].push_back({{"version", "0.4"},
                                       {"name", "mosaic"},
                                       {"axes", axes},
                                       {"datasets", levels},
                                       {"type", "mean"},
                                       {"metadata", {{"method", creator()}}}});
  attributes["omero"] = {{"version", "0.4"},
                         {"channels", channels},
                         {"rdefs", {{"model", shape.planes == 1 ? "greyscale" : "color"}}}};
  // All in ASCII, since older readers of Zarr take nothing else.
  return attributes.dump(2, ' ', true);
}

std::string zarr_array(const MosaicHeader& header, const MosaicShape& shape, Index level) {
  const char order = sample_bytes(shape.type) == 1             ? '|'
                     : std::endian::native == std::endian::big ? '>'
                                                               : '<';
  const Json zlib{{"id", "zlib"}, {"level", kDeflateLevel}};
  const Json array{{"zarr_format", 2},
                   {"shape", {shape.planes, shape.levels[level].rows, shape.levels[level].cols}},
                   {"chunks", {1, shape.block, shape.block}},
                   {"dtype", fmt::format("{}{}", order, names_of(shape.type).zarr)},
                   {"compressor", header.compression == Compression::deflate ? zlib : Json()},
                   {"fill_value", 0},
                   {"order", "C"},
                   {"filters", nullptr},
                   {"dimension_separator", "/"}};
  return array.dump(2);
}

}  // namespace subpix::io

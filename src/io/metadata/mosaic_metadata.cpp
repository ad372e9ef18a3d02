#include "io/metadata/mosaic_metadata.h"

#include <cpl_string.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <sstream>

#include "io/gdal_support.h"
#include "io/mosaic/block_encoding.h"
#include "io/text_file.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

using OrderedJson = nlohmann::ordered_json;

/// Puts U+FFFD in place of whatever is not UTF-8, and of the characters that XML cannot hold even as escapes.
std::string valid_xml(const std::string& bytes) {
  const std::string valid = valid_utf8(bytes);
  std::string text;
  for (std::string_view rest = valid; !rest.empty();) {
    const unsigned char first = rest.front();
    const bool control = first < ' ' && first != '\t' && first != '\n' && first != '\r';
    const bool non_character = rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF");
    text += control || non_character ? "\uFFFD" : rest.substr(0, 1);
    rest.remove_prefix(non_character ? 3 : 1);
  }
  return text;
}

std::string ome_name(GDALDataType type) {
  if (numpy_kind(type) == 'f') return type == GDT_Float32 ? "float" : "double";
  return type == GDT_Byte ? "uint8" : lower_case(GDALGetDataTypeName(type));
}

/// Returns the range that an integer type can hold, or an empty one for floating point.
DisplayWindow range_of(GDALDataType type) {
  if (numpy_kind(type) == 'f') return {};
  const double count = std::ldexp(1, GDALGetDataTypeSizeBits(type));
  const double least = numpy_kind(type) == 'i' ? -count / 2 : 0;
  return {least, least + count - 1};
}

void set_attribute(pugi::xml_node node, const char* name, const auto& value) {
  node.append_attribute(name) = fmt::format("{}", value).c_str();
}

std::string text_of(const pugi::xml_document& document) {
  std::ostringstream text;
  document.save(text, "", pugi::format_raw | pugi::format_no_declaration, pugi::encoding_utf8);
  return text.str();
}

ChannelMetadata metadata_of(const MosaicHeader& header, Index channel) {
  return header.channel_metadata.empty() ? ChannelMetadata{} : header.channel_metadata[channel];
}

std::string channel_name(const MosaicHeader& header, Index channel) {
  if (!header.channel_names.empty() && !header.channel_names[channel].empty())
    return valid_xml(header.channel_names[channel]);
  return header.rgb ? std::array{"Red", "Green", "Blue"}[channel] : fmt::format("Channel {}", channel + 1);
}

/// Returns the colour that the tiles state, or else that of the light, or else one by the channel's turn.
std::string channel_colour(const MosaicHeader& header, Index channel, Index channels) {
  // Blue comes first, since the first channel is usually the nuclear stain.
  constexpr std::array kByTurn = {"0000FF", "00FF00", "FF0000", "FF00FF", "00FFFF", "FFFF00"};
  // Each serves emissions below its wavelength, in nanometres. Far red is shown as magenta, by custom.
  constexpr std::pair<double, const char*> kByEmission[] = {
      {470, "0000FF"}, {500, "00FFFF"}, {550, "00FF00"}, {585, "FFFF00"}, {650, "FF0000"}, {800, "FF00FF"}};
  if (header.rgb) return kByTurn[2 - channel];
  const ChannelMetadata stated = metadata_of(header, channel);
  if (stated.colour) return fmt::format("{:06X}", *stated.colour >> 8U);
  if (channels == 1) return "FFFFFF";
  for (const auto& [below, colour] : kByEmission) {
    if (stated.emission && *stated.emission < below) return colour;
  }
  return kByTurn[channel % std::ssize(kByTurn)];
}

void describe_channel(pugi::xml_node node, const ChannelMetadata& stated) {
  if (stated.colour) set_attribute(node, "Color", static_cast<std::int32_t>(*stated.colour));
  if (!stated.fluorophore.empty()) set_attribute(node, "Fluor", valid_xml(stated.fluorophore));
  if (stated.excitation) set_attribute(node, "ExcitationWavelength", *stated.excitation);
  if (stated.emission) set_attribute(node, "EmissionWavelength", *stated.emission);
}

/// Returns the channel's metadata that NGFF has no place for.
OrderedJson zarr_channel(const ChannelMetadata& stated) {
  OrderedJson channel = OrderedJson::object();
  if (!stated.fluorophore.empty()) channel["fluorophore"] = valid_xml(stated.fluorophore);
  if (stated.excitation) channel["excitation_nm"] = *stated.excitation;
  if (stated.emission) channel["emission_nm"] = *stated.emission;
  if (!stated.unit.empty()) channel["unit"] = valid_xml(stated.unit);
  if (stated.is_scaled()) channel.update({{"scale", stated.scale}, {"offset", stated.offset}});
  return channel;
}

OrderedJson zarr_window(const MosaicHeader& header, GDALDataType type, DisplayWindow window) {
  DisplayWindow range = range_of(type);
  if (header.rgb && type == GDT_Byte) window = range;
  if (window.low > window.high) window = {0, 1};
  if (window.low == window.high) window = {std::min(window.low, 0.0), std::max(window.high, 0.0)};
  if (range.low > range.high) range = {std::min(window.low, 0.0), window.high};
  return {{"min", range.low}, {"max", range.high}, {"start", window.low}, {"end", window.high}};
}

OrderedJson zarr_level(const MosaicHeader& header, const MosaicShape& shape, int level) {
  const Offset pixel = header.pixel_size.value_or(Offset{1, 1});
  const double factor = std::ldexp(1, level);
  // The first pixel lies amid the full-size ones that it averages. A label is that of the first.
  const double middle = shape.labels ? 0 : (factor - 1) / 2;
  const OrderedJson scale{{"type", "scale"}, {"scale", {1.0, factor * pixel.down, factor * pixel.across}}};
  const OrderedJson translation{{"type", "translation"},
                                {"translation", {0.0, middle * pixel.down, middle * pixel.across}}};
  return {{"path", std::to_string(level)}, {"coordinateTransformations", {scale, translation}}};
}

std::string creator() {
  return fmt::format("subpix {}", version());
}

}  // namespace

std::string ome_xml(const MosaicHeader& header, const MosaicShape& shape) {
  constexpr const char* kSchema = "http://www.openmicroscopy.org/Schemas/OME/2016-06";
  pugi::xml_document document;
  const pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set_attribute(declaration, "version", "1.0");
  set_attribute(declaration, "encoding", "UTF-8");
  pugi::xml_node ome = document.append_child("OME");
  set_attribute(ome, "xmlns", kSchema);
  set_attribute(ome, "xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance");
  set_attribute(ome, "xsi:schemaLocation", fmt::format("{0} {0}/ome.xsd", kSchema));
  set_attribute(ome, "Creator", creator());
  pugi::xml_node image = ome.append_child("Image");
  set_attribute(image, "ID", "Image:0");
  set_attribute(image, "Name", "mosaic");

  pugi::xml_node pixels = image.append_child("Pixels");
  set_attribute(pixels, "ID", "Pixels:0");
  set_attribute(pixels, "DimensionOrder", "XYCZT");
  set_attribute(pixels, "Type", ome_name(stored_type(shape)));
  set_attribute(pixels, "SizeX", shape.size().cols);
  set_attribute(pixels, "SizeY", shape.size().rows);
  set_attribute(pixels, "SizeC", shape.channels());
  set_attribute(pixels, "SizeZ", 1);
  set_attribute(pixels, "SizeT", 1);
  set_attribute(pixels, "Interleaved", shape.samples > 1);
  set_attribute(pixels, "BigEndian", std::endian::native == std::endian::big);
  if (header.pixel_size) {
    set_attribute(pixels, "PhysicalSizeX", header.pixel_size->across);
    set_attribute(pixels, "PhysicalSizeXUnit", "\u00B5m");
    set_attribute(pixels, "PhysicalSizeY", header.pixel_size->down);
    set_attribute(pixels, "PhysicalSizeYUnit", "\u00B5m");
  }
  for (Index plane = 0; plane < shape.planes; ++plane) {
    const pugi::xml_node channel = pixels.append_child("Channel");
    set_attribute(channel, "ID", fmt::format("Channel:0:{}", plane));
    if (shape.samples == 1) set_attribute(channel, "Name", channel_name(header, plane));
    set_attribute(channel, "SamplesPerPixel", shape.samples);
    if (shape.samples == 1) describe_channel(channel, metadata_of(header, plane));
  }
  const pugi::xml_node data = pixels.append_child("TiffData");
  set_attribute(data, "IFD", 0);
  set_attribute(data, "PlaneCount", shape.planes);

  return text_of(document);
}

std::string gdal_metadata(const MosaicHeader& header, const MosaicShape& shape, Index plane) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("GDALMetadata");
  for (Index sample = 0; sample < shape.samples; ++sample) {
    const auto add = [&](const char* name, const char* role, const std::string& value) {
      const pugi::xml_node item = root.append_child("Item");
      set_attribute(item, "name", name);
      set_attribute(item, "sample", sample);
      set_attribute(item, "role", role);
      // GDAL takes the escapes out twice.
      item.text() = GdalText(CPLEscapeString(value.c_str(), -1, CPLES_XML)).get();
    };
    const ChannelMetadata stated = metadata_of(header, plane * shape.samples + sample);
    if (stated.is_scaled()) {
      add("OFFSET", "offset", fmt::to_string(stated.offset));
      add("SCALE", "scale", fmt::to_string(stated.scale));
    }
    if (!stated.unit.empty()) add("UNITTYPE", "unittype", valid_xml(stated.unit));
  }
  return root.first_child().empty() ? "" : text_of(document);
}

std::string zarr_attributes(const MosaicHeader& header, const MosaicShape& shape,
                            std::span<const DisplayWindow> windows) {
  OrderedJson axes = OrderedJson::array();
  axes.push_back({{"name", "c"}, {"type", "channel"}});
  for (const char* name : {"y", "x"}) {
    axes.push_back({{"name", name}, {"type", "space"}});
    if (header.pixel_size) axes.back()["unit"] = "micrometer";
  }
  OrderedJson levels = OrderedJson::array();
  for (int level = 0; level < std::ssize(shape.levels); ++level)
    levels.push_back(zarr_level(header, shape, level));
  OrderedJson channels = OrderedJson::array();
  OrderedJson extras = OrderedJson::array();
  for (Index channel = 0; channel < shape.planes; ++channel) {
    channels.push_back({{"label", channel_name(header, channel)},
                        {"color", channel_colour(header, channel, shape.planes)},
                        {"active", true},
                        {"window", zarr_window(header, stored_type(shape), windows[channel])}});
    extras.push_back(zarr_channel(metadata_of(header, channel)));
  }

  OrderedJson attributes;
  attributes["multiscales"].push_back({{"version", "0.4"},
                                       {"name", "mosaic"},
                                       {"axes", axes},
                                       {"datasets", levels},
                                       {"type", shape.labels ? "nearest" : "mean"},
                                       {"metadata", {{"method", creator()}}}});
  attributes["omero"] = {{"version", "0.4"},
                         {"channels", channels},
                         {"rdefs", {{"model", shape.planes == 1 ? "greyscale" : "color"}}}};
  if (!std::ranges::all_of(extras, [](const OrderedJson& channel) { return channel.empty(); }))
    attributes["subpix"]["channels"] = extras;
  // All in ASCII, since older readers of Zarr take nothing else.
  return attributes.dump(2, ' ', true);
}

std::string zarr_array(const MosaicHeader& header, const MosaicShape& shape, Index level) {
  const GDALDataType type = stored_type(shape);
  const char order = type == GDT_Byte ? '|' : std::endian::native == std::endian::big ? '>' : '<';
  const OrderedJson gzip{{"id", "gzip"}, {"level", kDeflateLevel}};
  const OrderedJson array{
      {"zarr_format", 2},
      {"shape", {shape.planes, shape.levels[level].rows, shape.levels[level].cols}},
      {"chunks", {1, shape.block, shape.block}},
      {"dtype", fmt::format("{}{}{}", order, numpy_kind(type), GDALGetDataTypeSizeBytes(type))},
      {"compressor", header.compression == Compression::deflate ? gzip : OrderedJson()},
      {"fill_value", 0},
      {"order", "C"},
      {"filters", nullptr},
      {"dimension_separator", "/"}};
  return array.dump(2);
}

}  // namespace subpix::io

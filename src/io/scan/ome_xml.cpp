#include "io/scan/ome_xml.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "io/refusals.h"
#include "io/scan/length_units.h"
#include "io/text_file.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

using Node = pugi::xml_node;

constexpr Index kMaxPlanes = Index{1} << 31;

/// Compares a node's name without whatever prefix the writer gave its namespace.
bool is_named(Node node, std::string_view name) {
  const std::string_view full = node.name();
  return full.substr(full.find(':') + 1) == name;
}

std::vector<Node> children(Node parent, std::string_view name) {
  std::vector<Node> found;
  for (const Node node : parent.children()) {
    if (is_named(node, name)) found.push_back(node);
  }
  return found;
}

Node child(Node parent, std::string_view name) {
  return parent.find_child([name](Node node) { return is_named(node, name); });
}

std::string attribute_text(Node node, const std::string& attribute) {
  return std::string(trimmed(node.attribute(attribute.c_str()).value()));
}

class ImageParser {
 public:
  ImageParser(Node image, std::string where)
      : node_(image), pixels_(child(image, "Pixels")), where_(std::move(where)) {}

  /// `next_page` counts the planes of the images so far, which is where one with no TiffData begins.
  OmeImage parse(Index& next_page) {
    read_shape();
    const Index planes = image_.depths * image_.times * image_.pages;
    for (const Node data : children(pixels_, "TiffData")) image_.runs.push_back(read_run(data));
    if (image_.runs.empty()) image_.runs.push_back({0, planes, next_page});
    next_page += planes;

    const auto across = physical_size("PhysicalSizeX");
    const auto down = physical_size("PhysicalSizeY");
    if (across || down) image_.pixel_size = {down ? *down : *across, across ? *across : *down};
    for (const Node plane : children(pixels_, "Plane")) read_position(plane, "Position");
    if (image_.positions.empty()) read_position(child(node_, "StageLabel"), "");
    return std::move(image_);
  }

 private:
  [[nodiscard]] Index whole(Node node, const char* attribute, Index fallback, Index least = 0) const {
    const std::string value = attribute_text(node, attribute);
    if (value.empty()) return fallback;
    const Index number = require_whole(value, where_, attribute);
    if (number < least)
      throw InputError(fmt::format("{}: {} is {}, below {}", where_, attribute, number, least));
    return number;
  }

  /// Returns nanometres. Some writers put 0 for a wavelength that they do not know.
  [[nodiscard]] std::optional<double> wavelength(Node channel, const std::string& attribute) const {
    const std::optional<double> value = to_number(attribute_text(channel, attribute));
    if (!value || *value <= 0) return std::nullopt;
    const std::string unit = unit_of(channel, attribute);
    if (unit.empty() || unit == "nm") return value;
    const double nanometres = 1000 * to_length(*value, unit)->value;
    return std::isfinite(nanometres) ? std::optional(nanometres) : std::nullopt;
  }

  [[nodiscard]] ChannelMetadata read_channel(Node channel) const {
    ChannelMetadata stated{.fluorophore = attribute_text(channel, "Fluor"),
                           .excitation = wavelength(channel, "ExcitationWavelength"),
                           .emission = wavelength(channel, "EmissionWavelength")};
    // The schema has a signed integer, but some writers give the same bits unsigned.
    if (const auto colour = to_number(attribute_text(channel, "Color")); colour && std::abs(*colour) < 0x1p32)
      stated.colour = static_cast<std::uint32_t>(std::llround(*colour));
    return stated;
  }

  void read_shape() {
    const std::vector<Node> channels = children(pixels_, "Channel");
    for (const Node channel : channels) {
      image_.channels.push_back(attribute_text(channel, "Name"));
      image_.metadata.push_back(read_channel(channel));
    }
    // SizeC counts samples, where planes count pages.
    const Index samples = channels.empty() ? 1 : whole(channels[0], "SamplesPerPixel", 1, 1);
    image_.pages = std::max<Index>(1, whole(pixels_, "SizeC", 1, 1) / samples);
    image_.depths = whole(pixels_, "SizeZ", 1, 1);
    image_.times = whole(pixels_, "SizeT", 1, 1);
    kOmeAxisLimit.check(std::max({image_.pages, image_.depths, image_.times}), where_);

    const std::string order = attribute_text(pixels_, "DimensionOrder");
    if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZCT"))) {
      throw InputError(fmt::format("{}: DimensionOrder is '{}', not one such as XYZCT", where_, order));
    }
    Index stride = 1;
    for (const char axis : order.substr(2)) {
      (axis == 'Z' ? image_.z_stride : axis == 'T' ? image_.t_stride : image_.page_stride) = stride;
      stride *= axis == 'Z' ? image_.depths : axis == 'T' ? image_.times : image_.pages;
      if (stride > kMaxPlanes) throw InputError(where_ + ": has more planes than a TIFF can hold");
    }
  }

  [[nodiscard]] PlaneRun read_run(Node data) const {
    const Node uuid = child(data, "UUID");
    return {.first_plane = whole(data, "FirstZ", 0) * image_.z_stride +
                           whole(data, "FirstT", 0) * image_.t_stride +
                           whole(data, "FirstC", 0) * image_.page_stride,
            // By the specification, the default is one plane if an IFD is named, and otherwise all of the
            // file's.
            .count = whole(data, "PlaneCount", data.attribute("IFD").empty() ? kMaxPlanes : 1),
            .first_page = whole(data, "IFD", 0),
            .file = attribute_text(uuid, "FileName"),
            .uuid = std::string(trimmed(uuid.child_value()))};
  }

  [[nodiscard]] std::string unit_of(Node node, const std::string& attribute) const {
    std::string unit = attribute_text(node, attribute + "Unit");
    if (unit.empty() || unit == "reference frame") return "";
    if (!to_length(1, unit)) {
      throw InputError(fmt::format("{}: {}Unit is '{}', not a unit of length", where_, attribute, unit));
    }
    return unit;
  }

  /// Returns micrometres. Some writers put 0 for a size that they do not know.
  [[nodiscard]] std::optional<double> physical_size(const std::string& attribute) const {
    const std::string value = attribute_text(pixels_, attribute);
    if (value.empty()) return std::nullopt;
    const std::string unit = unit_of(pixels_, attribute);
    const Length size = *to_length(require_number(value, where_, attribute), unit.empty() ? "um" : unit);
    if (std::isinf(size.value))
      throw InputError(
          fmt::format("{}: {} is {} {}, too large for a length", where_, attribute, value, unit));
    return size.in_pixels || size.value <= 0 ? std::nullopt : std::optional(size.value);
  }

  void read_position(Node node, const std::string& prefix) {
    const std::string x = prefix + "X";
    const std::string y = prefix + "Y";
    if (attribute_text(node, x).empty() || attribute_text(node, y).empty()) return;
    image_.positions.push_back({{whole(node, "TheZ", 0), whole(node, "TheT", 0)},
                                require_number(attribute_text(node, x), where_, x),
                                require_number(attribute_text(node, y), where_, y),
                                unit_of(node, x),
                                unit_of(node, y)});
  }

  Node node_;
  Node pixels_;
  std::string where_;
  OmeImage image_;
};

/// A TIFF whose XML names only one file means itself, whatever it has been renamed or copied to.
void drop_own_name(OmeDocument& document) {
  const PlaneRun* first = nullptr;
  for (const OmeImage& image : document.images) {
    for (const PlaneRun& run : image.runs) {
      if (first == nullptr) first = &run;
      if (run.file != first->file || run.uuid != first->uuid) return;
    }
  }
  if (first == nullptr || (!document.uuid.empty() && first->uuid != document.uuid)) return;
  for (OmeImage& image : document.images) {
    for (PlaneRun& run : image.runs) run.file = run.uuid = "";
  }
}

/// The schema's date ends the root's namespace. Older ones say the same of tiles; a later one may not.
void require_known_schema(Node root, const std::string& path) {
  constexpr std::string_view kLatest = "2016-06";
  constexpr std::string_view kFolder = "/Schemas/OME/";
  const std::string name = root.name();
  const std::size_t colon = name.find(':');
  const std::string space =
      attribute_text(root, colon == std::string::npos ? "xmlns" : "xmlns:" + name.substr(0, colon));
  const std::size_t folder = space.find(kFolder);
  if (folder == std::string::npos) return;
  if (const std::string date = space.substr(folder + kFolder.size(), kLatest.size()); date > kLatest)
    refuse_version(path, "OME-XML", date, kLatest);
}

struct DepthFinder final : pugi::xml_tree_walker {
  bool for_each(Node& node) override {
    if (node.type() == pugi::node_element) levels = std::max(levels, depth() + 1);
    return true;
  }

  int levels = 0;
};

/// The root's start tag lies within this, after a declaration and perhaps a comment.
constexpr std::size_t kRootBytes = 4096;

}  // namespace

std::optional<PlaneRun> OmeImage::find(Slice slice, Index page) const {
  const Index plane = slice.z * z_stride + slice.t * t_stride + page * page_stride;
  const PlaneRun* best = nullptr;  // A run of open length ends where the next begins.
  for (const PlaneRun& run : runs) {
    if (plane < run.first_plane || plane - run.first_plane >= run.count) continue;
    if (best == nullptr || run.first_plane > best->first_plane) best = &run;
  }
  if (best == nullptr) return std::nullopt;
  return PlaneRun{plane, 1, best->first_page + plane - best->first_plane, best->file, best->uuid};
}

const OmePosition* OmeImage::position(Slice slice) const {
  auto found = std::ranges::find(positions, slice, &OmePosition::slice);
  if (found == positions.end()) found = std::ranges::find(positions, Slice{0, slice.t}, &OmePosition::slice);
  if (found == positions.end()) found = positions.begin();
  return positions.empty() ? nullptr : &*found;
}

std::string ome_uuid(std::string_view xml) {
  pugi::xml_document start;  // pugixml keeps what it parsed before the text ran out.
  start.load_buffer(xml.data(), std::min(xml.size(), kRootBytes));
  return attribute_text(child(start, "OME"), "UUID");
}

std::optional<OmeDocument> parse_ome(std::string_view xml, const std::string& path, bool in_tiff) {
  kOmeSizeLimit.check(xml.size(), path);
  pugi::xml_document tree;
  const pugi::xml_parse_result result = tree.load_buffer(xml.data(), xml.size());
  const Node root = child(tree, "OME");
  if (root.empty()) return std::nullopt;
  if (!result) {
    throw InputError(
        fmt::format("{}: its OME-XML is damaged at byte {}: {}", path, result.offset, result.description()));
  }
  require_known_schema(root, path);
  DepthFinder deepest;
  tree.traverse(deepest);
  kNestingLimit.check(deepest.levels, path);
  const std::vector<Node> images = children(root, "Image");
  kTileLimit.check(images.size(), path);
  OmeDocument document{path, attribute_text(root, "UUID"),
                       attribute_text(child(root, "BinaryOnly"), "MetadataFile")};
  Index next_page = 0;
  for (const Node image : images) {
    const std::string where = fmt::format("{} (series {})", path, document.images.size());
    document.images.push_back(ImageParser(image, where).parse(next_page));
  }
  if (in_tiff) drop_own_name(document);
  for (Index k = 0; k < std::ssize(document.images); ++k) {
    for (const PlaneRun& run : document.images[k].runs) {
      document.images_by_file[run.file].push_back(k);
      if (!run.uuid.empty()) document.images_by_file[run.uuid].push_back(k);
    }
  }
  return document;
}

}  // namespace subpix::io

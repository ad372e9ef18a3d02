// What page/page.js reads. Panels refer to the pictures and maps that they share by number.
#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "report/codec.h"
#include "report/rendering.h"

namespace subpix::report {
namespace {

using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little, "the page reads floats as they lie in memory");

/// Fewer digits make a smaller page.
double rounded(double value, double unit) {
  return std::round(value / unit) / std::round(1 / unit);
}

std::string image_url(const char* type, const std::string& bytes) {
  return std::string("data:image/") + type + ";base64," + base64(std::as_bytes(std::span(bytes)));
}

Json encode(const Lattice& lattice) {
  return {{"rows", lattice.count.rows}, {"cols", lattice.count.cols}, {"row", lattice.first.row},
          {"col", lattice.first.col},   {"down", lattice.step.rows},  {"across", lattice.step.cols}};
}

Json encode(const Scale& scale) {
  return {{"palette", static_cast<int>(scale.palette)}, {"low", scale.low}, {"high", scale.high}};
}

Json encode(const Picture& picture) {
  // Close-ups are magnified, and JPEG's blocks would show.
  constexpr Index kMostLossless = Index{200} * 200;
  const Size size = picture.lattice.count;
  Json json{{"lattice", encode(picture.lattice)},
            {"url", size.area() <= kMostLossless ? image_url("png", png(size, picture.colours))
                                                 : image_url("jpeg", jpeg(size, picture.colours))}};
  if (std::ranges::count(picture.known, 0) > 0)
    json["known"] = image_url("png", png_mask(size, picture.known));
  return json;
}

Json encode(const Map& map) {
  Json json{{"name", map.name},
            {"unit", map.unit},
            {"lattice", encode(map.lattice)},
            {"values", base64(std::as_bytes(std::span(map.values)))},
            {"scale", encode(map.scale)}};
  if (map.about_median) json["aboutMedian"] = encode(*map.about_median);
  for (const auto& [name, meaning, colour, count] : map.categories)
    json["categories"].push_back(
        {{"name", name}, {"meaning", meaning}, {"colour", colour}, {"count", count}});
  return json;
}

Json encode(const Marks& marks) {
  Json seams = Json::array();
  for (const auto& [from, to, status, score, residual, tiles] : marks.seams) {
    seams.push_back({std::llround(from.row), std::llround(from.col), std::llround(to.row),
                     std::llround(to.col), to_string(status), rounded(score, 1e-3), rounded(residual, 1e-3),
                     tiles});
  }
  return {{"seams", seams},
          {"score", encode(marks.score)},
          {"residual", encode(marks.residual)},
          {"byResidual", marks.by_residual}};
}

Json encode(const Chart& chart) {
  Json json{{"title", chart.title},    {"xLabel", chart.x_label}, {"yLabel", chart.y_label},
            {"xRange", chart.x_range}, {"yRange", chart.y_range}, {"note", chart.note}};
  for (Series series : chart.series) {
    for (std::vector<double>* axis : {&series.x, &series.y}) {
      for (double& value : *axis) value = rounded(value, 1e-2);
    }
    json["series"].push_back(
        {{"name", series.name}, {"colour", series.colour}, {"x", series.x}, {"y", series.y}});
  }
  return json;
}

/// Encodes each item once, and gives it a number.
template <class Item>
class NumberedItems {
 public:
  [[nodiscard]] Index number(const std::shared_ptr<const Item>& item) {
    const Index found = std::ranges::find(items_, item.get()) - items_.begin();
    if (found == std::ssize(items_)) {
      items_.push_back(item.get());
      encoded.push_back(encode(*item));
    }
    return found;
  }

  [[nodiscard]] Json numbers(const std::vector<std::shared_ptr<const Item>>& items) {
    Json all = Json::array();
    for (const auto& item : items) all.push_back(number(item));
    return all;
  }

  Json encoded = Json::array();

 private:
  std::vector<const Item*> items_;
};

Json encode(const Panel& panel, NumberedItems<Picture>& pictures, NumberedItems<Map>& maps) {
  const auto [row, col, rows, cols] = panel.extent;
  Json json{{"title", panel.title},
            {"extent", {{"row", row}, {"col", col}, {"rows", rows}, {"cols", cols}}},
            {"pictures", pictures.numbers(panel.pictures)},
            {"names", panel.names},
            {"readout", maps.numbers(panel.readout)},
            {"note", panel.note},
            {"sideBySide", panel.side_by_side}};
  if (panel.map) json["map"] = maps.number(panel.map);
  if (const auto& arrows = panel.arrows) {
    json["arrows"] = {{"down", maps.number(arrows->down)},
                      {"across", maps.number(arrows->across)},
                      {"longest", arrows->longest}};
  }
  if (panel.marks) json["marks"] = encode(*panel.marks);
  return json;
}

}  // namespace

std::string page_data(const Report& report) {
  NumberedItems<Picture> pictures;
  NumberedItems<Map> maps;
  Json data{{"noData", kNoData},
            {"seamColours", {{"inferred", kInferredSeam}, {"rejected", kRejectedSeam}}},
            {"sections", Json::array()}};
  for (const Palette palette : kPalettes) data["palettes"].push_back(colours_of(palette));
  if (report.pixel_metres) data["pixelMetres"] = *report.pixel_metres;
  for (const Section& section : report.sections) {
    Json json{{"title", section.title},     {"caption", section.caption}, {"columns", section.columns},
              {"overlay", section.overlay}, {"panels", Json::array()},    {"charts", Json::array()}};
    for (const Panel& panel : section.panels) json["panels"].push_back(encode(panel, pictures, maps));
    for (const Chart& chart : section.charts) json["charts"].push_back(encode(chart));
    data["sections"].push_back(std::move(json));
  }
  data["pictures"] = std::move(pictures.encoded);
  data["maps"] = std::move(maps.encoded);

  // A '<' can occur only in a string, where it could end the script element.
  std::string text;
  for (const char letter : data.dump(-1, ' ', false, Json::error_handler_t::replace))
    letter == '<' ? text += "\\u003c" : text += letter;
  return text;
}

}  // namespace subpix::report

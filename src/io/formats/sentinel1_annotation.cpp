// The carrier follows ESA's definition of the deramping function for TOPS SLC products.
#include "io/formats/sentinel1_annotation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <pugixml.hpp>
#include <vector>

#include "bursts/swath.h"
#include "io/text_file.h"
#include "subpix/error.h"
#include "subpix/io/dates.h"

namespace subpix::io {
namespace {

constexpr double kSpeedOfLight = 299'792'458;
constexpr double kOrbitSeconds = 12 * 86'400 / 175.0;  // The track repeats after 175 orbits, in 12 days.

/// A polynomial in the two-way range time, in seconds.
struct RangePolynomial {
  double origin = 0;
  std::vector<double> coefficients;

  [[nodiscard]] double at(double time) const {
    double sum = 0;
    for (std::size_t k = coefficients.size(); k-- > 0;) sum = sum * (time - origin) + coefficients[k];
    return sum;
  }
};

/// The parabola through a function's values at the near, the middle and the far range.
template <class Function>
Burst::OverColumns parabola_through(Function function, Index cols) {
  const double half = static_cast<double>(cols) / 2;
  const double bend = (function(0) - 2 * function(half) + function(2 * half)) / (2 * half * half);
  return {function(0), (function(half) - function(0)) / half - bend * half, bend};
}

class Sentinel1Annotation {
 public:
  Sentinel1Annotation(pugi::xml_node product, const std::string& path) : product_(product), path_(path) {}

  [[nodiscard]] std::shared_ptr<const Swath> swath(Size image) const {
    const auto listed = product_.first_element_by_path("swathTiming/burstList").children("burst");
    const std::vector<pugi::xml_node> nodes(listed.begin(), listed.end());
    if (nodes.empty()) return nullptr;
    const Index rows = require_whole(text(product_, "swathTiming/linesPerBurst"), path_, "linesPerBurst");
    const Index cols = require_whole(text(product_, "swathTiming/samplesPerBurst"), path_, "samplesPerBurst");
    if (Size{rows * std::ssize(nodes), cols} != image) return nullptr;

    auto swath = std::make_shared<Swath>();
    swath->annotated = true;
    swath->near_range = near_time() * radar("rangeSamplingRate");
    for (const pugi::xml_node node : nodes) {
      Burst burst{std::ssize(swath->bursts) * rows, rows};
      burst.middle = static_cast<double>(burst.first_row) + static_cast<double>(rows) / 2;
      burst.start = seconds(node, "azimuthTime", time(nodes.front(), "azimuthTime")) / interval();
      if (!node.child("azimuthAnxTime").empty())
        burst.orbit_share = number(node, "azimuthAnxTime") / kOrbitSeconds;
      add_carrier(node, cols, burst);
      add_valid_samples(node, cols, burst);
      swath->bursts.push_back(std::move(burst));
    }
    try {
      bursts::check(*swath, image);
    } catch (const InputError& error) {
      throw InputError(path_ + ": " + error.what());
    }
    return swath;
  }

 private:
  [[nodiscard]] std::string_view text(pugi::xml_node parent, const char* name) const {
    const pugi::xml_node node = parent.first_element_by_path(name);
    if (node.empty()) throw InputError(fmt::format("{}: has no {}", path_, name));
    return trimmed(node.child_value());
  }

  [[nodiscard]] double number(pugi::xml_node parent, const char* name) const {
    return require_number(text(parent, name), path_, name);
  }

  [[nodiscard]] std::vector<double> numbers(pugi::xml_node parent, const char* name) const {
    std::vector<double> all;
    for (std::string_view rest = text(parent, name); !rest.empty();) {
      const std::string_view word = rest.substr(0, rest.find_first_of(" \t\r\n"));
      all.push_back(require_number(word, path_, name));
      rest = trimmed(rest.substr(word.size()));
    }
    return all;
  }

  [[nodiscard]] Instant time(pugi::xml_node parent, const char* name) const {
    const std::string value(text(parent, name));
    if (const std::optional<Instant> instant = parse_date(value)) return *instant;
    throw InputError(fmt::format("{}: {} is '{}', not a time", path_, name, value));
  }

  [[nodiscard]] double seconds(pugi::xml_node parent, const char* name, Instant since) const {
    return std::chrono::duration<double>(time(parent, name) - since).count();
  }

  [[nodiscard]] double radar(const char* name) const {
    return number(product_.first_element_by_path("generalAnnotation/productInformation"), name);
  }
  [[nodiscard]] double near_time() const {
    return number(product_, "imageAnnotation/imageInformation/slantRangeTime");
  }
  [[nodiscard]] double interval() const {
    return number(product_, "imageAnnotation/imageInformation/azimuthTimeInterval");
  }

  void add_carrier(pugi::xml_node node, Index cols, Burst& burst) const {
    const Instant begins = time(node, "azimuthTime");
    const double row_seconds = interval();
    const auto nearest = [&](const char* list, const char* time_name) {
      const auto records = product_.first_element_by_path(list).children();
      const auto distance = [&](pugi::xml_node record) {
        return std::abs(seconds(record, time_name, begins) -
                        row_seconds * static_cast<double>(burst.rows) / 2);
      };
      if (records.begin() == records.end()) throw InputError(fmt::format("{}: has no {}", path_, list));
      return *std::min_element(records.begin(), records.end(),
                               [&](pugi::xml_node a, pugi::xml_node b) { return distance(a) < distance(b); });
    };

    const pugi::xml_node orbit = nearest("generalAnnotation/orbitList", "time");
    const double speed =
        std::hypot(number(orbit, "velocity/x"), number(orbit, "velocity/y"), number(orbit, "velocity/z"));
    // This is how fast the steering of the beam alone sweeps the centroid, in Hz per second.
    const double steering = 2 * speed * radar("radarFrequency") / kSpeedOfLight *
                            radar("azimuthSteeringRate") * std::numbers::pi / 180;

    const pugi::xml_node fm = nearest("generalAnnotation/azimuthFmRateList", "azimuthTime");
    const RangePolynomial fm_rate{number(fm, "t0"),
                                  fm.child("c0").empty()
                                      ? numbers(fm, "azimuthFmRatePolynomial")
                                      : std::vector{number(fm, "c0"), number(fm, "c1"), number(fm, "c2")}};
    const pugi::xml_node dc = nearest("dopplerCentroid/dcEstimateList", "azimuthTime");
    const std::string_view method =
        product_.first_element_by_path("imageAnnotation/processingInformation/dcMethod").child_value();
    const RangePolynomial doppler{
        number(dc, "t0"), numbers(dc, method == "Geometry" ? "geometryDcPolynomial" : "dataDcPolynomial")};

    const double near = near_time();
    const double sampling = radar("rangeSamplingRate");
    const auto range_time = [&](double col) { return near + col / sampling; };
    const auto rate = [&](double col) {
      const double own = fm_rate.at(range_time(col));
      return row_seconds * row_seconds * own * steering / (own - steering);
    };
    // The beam's centre crosses a column this many rows from its zero-Doppler time.
    const auto crossing = [&](double col) {
      return -doppler.at(range_time(col)) / fm_rate.at(range_time(col)) / row_seconds;
    };
    const auto centroid = [&](double col) {
      return row_seconds * doppler.at(range_time(col)) -
             rate(col) * (crossing(col) - crossing(static_cast<double>(cols) / 2));
    };
    burst.rate = parabola_through(rate, cols);
    burst.centroid = parabola_through(centroid, cols);
  }

  void add_valid_samples(pugi::xml_node node, Index cols, Burst& burst) const {
    const std::vector<double> first = numbers(node, "firstValidSample");
    const std::vector<double> last = numbers(node, "lastValidSample");
    if (std::ssize(first) != burst.rows || std::ssize(last) != burst.rows)
      throw InputError(path_ + ": a burst does not have a first and a last valid sample for each row");
    const auto column = [cols](double value) {
      return static_cast<std::int32_t>(std::clamp(value, 0.0, static_cast<double>(cols)));
    };
    for (Index y = 0; y < burst.rows; ++y)
      burst.valid.push_back(first[y] < 0 ? ColumnSpan{} : ColumnSpan{column(first[y]), column(last[y] + 1)});
  }

  pugi::xml_node product_;
  const std::string& path_;
};

}  // namespace

std::shared_ptr<const Swath> parse_sentinel1_annotation(std::string_view xml, const std::string& path,
                                                        Size image) {
  pugi::xml_document document;
  if (const pugi::xml_parse_result parsed = document.load_buffer(xml.data(), xml.size()); !parsed)
    throw InputError(fmt::format("{}: truncated or damaged: {}", path, parsed.description()));
  return Sentinel1Annotation(document.child("product"), path).swath(image);
}

}  // namespace subpix::io

#include "workflow/summaries/bursts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "bursts/swath.h"
#include "core/rect.h"
#include "workflow/summaries/jobs.h"

namespace subpix::workflow {
namespace {

using BurstSource = AlignedBurst::Source;

/// Returns such as "burst 3" or "bursts 1, 2" for those whose offsets have this source, or else nothing.
std::string bursts_from(const std::vector<AlignedBurst>& bursts, BurstSource source) {
  std::vector<std::size_t> numbers;
  for (std::size_t k = 0; k < bursts.size(); ++k) {
    if (bursts[k].source == source) numbers.push_back(k + 1);
  }
  if (numbers.empty()) return "";
  return fmt::format("burst{} {}", numbers.size() > 1 ? "s" : "", fmt::join(numbers, ", "));
}

Json burst_as_json(const AlignedBurst& burst) {
  const bool fitted = burst.source == BurstSource::fitted;
  return {{"first_row", burst.first_row},
          {"rows", burst.rows},
          {"partner", burst.partner ? Json(*burst.partner) : Json()},
          {"source", std::array{"none", "fitted", "inferred"}.at(static_cast<std::size_t>(burst.source))},
          {"model", fitted ? Json(model_in_words(burst.model)) : Json()},
          {"terms", terms_as_json(burst.model.terms)},
          {"inliers", burst.model.inliers},
          {"offset", to_json(burst.offset)},
          {"correction", burst.correction},
          {"sigma", burst.sigma}};
}

void add_overlaps(SummaryDraft& summary, const CoregisterResult& result) {
  Index measured = 0;
  summary.json["overlaps"] = Json::array();
  for (const BurstOverlap& overlap : result.overlaps) {
    measured += std::isnan(overlap.misregistration) ? 0 : 1;
    summary.json["overlaps"].push_back({{"upper_burst", overlap.upper_burst},
                                        {"rows", overlap.rows},
                                        {"misregistration", overlap.misregistration},
                                        {"sigma", overlap.sigma}});
  }
  if (result.overlaps.empty()) return;
  double largest = 0;
  for (const AlignedBurst& burst : result.bursts) largest = std::max(largest, std::abs(burst.correction));
  summary.add_line("overlaps",
                   measured == 0
                       ? "none is coherent enough for spectral diversity"
                       : fmt::format("spectral diversity in {} of {} moved bursts by up to {:.4f} px",
                                     measured, result.overlaps.size(), largest));
}

/// Sets the chart's ranges to hold its points, with a margin.
void frame_points(report::Chart& chart, double least_height) {
  std::array<double, 2> x{INFINITY, -INFINITY};
  std::array<double, 2> y = x;
  for (const report::Series& series : chart.series) {
    for (const double value : series.x) x = {std::min(x[0], value), std::max(x[1], value)};
    for (const double value : series.y) y = {std::min(y[0], value), std::max(y[1], value)};
  }
  const double side = std::max(0.03 * (x[1] - x[0]), 0.5);
  const double above = std::max(0.1 * (y[1] - y[0]), least_height / 2);
  chart.x_range = {x[0] - side, x[1] + side};
  chart.y_range = {y[0] - above, y[1] + above};
}

void add_point(report::Series& series, double x, double y) {
  if (std::isnan(y)) return;
  series.x.push_back(x);
  series.y.push_back(y);
}

void add_scatter(report::Section& section, report::Chart chart, double least_height) {
  std::erase_if(chart.series, [](const report::Series& series) { return series.x.empty(); });
  if (chart.series.empty()) return;
  frame_points(chart, least_height);
  section.charts.push_back(std::move(chart));
}

report::Panel centroid_panel(const Swath& swath, Size size) {
  const Size step{ceil_div(size.rows, 600), ceil_div(size.cols, 16)};
  const Size count{ceil_div(size.rows, step.rows), ceil_div(size.cols, step.cols)};
  const Point first{static_cast<double>(step.rows - 1) / 2, static_cast<double>(step.cols - 1) / 2};
  auto map = std::make_shared<report::Map>(
      report::Map{"Doppler centroid", "cycles per row", {count, first, step}, {}});
  double most = 0;
  for (Index k = 0; k < count.area(); ++k) {
    const Index row = k / count.cols * step.rows;
    const Point at{first.row + static_cast<double>(row),
                   first.col + static_cast<double>(k % count.cols * step.cols)};
    const double centroid = swath.bursts[bursts::burst_of(swath.bursts, at.row)].centroid_at(at);
    map->values.push_back(static_cast<float>(centroid));
    most = std::max(most, std::abs(centroid));
  }
  map->scale = {report::Palette::diverging, -most, most};
  return {.title = "Doppler centroid of the secondary", .extent = whole(size), .map = map};
}

report::Chart centroid_chart(const Swath& swath, Index cols) {
  constexpr Index kPointsPerBurst = 48;
  report::Chart chart{"Centroid at mid-range", "row of the secondary", "cycles per row"};
  chart.series = {{"known", report::kBlue, {}, {}}, {"whole cycles guessed", report::kOrange, {}, {}}};
  for (const Burst& burst : swath.bursts) {
    for (Index k = 0; k <= kPointsPerBurst; ++k) {
      const Index row = burst.first_row + k * (burst.rows - 1) / kPointsPerBurst;
      const Point at{static_cast<double>(row), static_cast<double>(cols) / 2};
      add_point(chart.series[burst.ambiguous ? 1 : 0], at.row, burst.centroid_at(at));
    }
  }
  return chart;
}

report::Chart burst_offset_chart(const CoregisterResult& result) {
  report::Chart chart{"Offset down of each burst", "burst of the reference", "px"};
  chart.series = {{"fitted", report::kBlue, {}, {}}, {"inferred", report::kOrange, {}, {}}};
  for (double number = 1; const AlignedBurst& burst : result.bursts)
    add_point(chart.series[burst.source == BurstSource::fitted ? 0 : 1], number++, burst.offset.down);
  chart.note = "Bursts begin at other times on each date, so this steps by whole rows.";
  return chart;
}

report::Chart overlap_chart(const CoregisterResult& result) {
  report::Chart chart{"Error down in each overlap", "burst of the reference", "thousandths of a pixel"};
  chart.series = {{"after matching", report::kOrange, {}, {}}, {"after correction", report::kBlue, {}, {}}};
  for (const BurstOverlap& overlap : result.overlaps) {
    const double between = static_cast<double>(overlap.upper_burst) + 1.5;
    const AlignedBurst* pair = &result.bursts[overlap.upper_burst];
    add_point(chart.series[0], between, 1000 * overlap.misregistration);
    add_point(chart.series[1], between,
              1000 * (overlap.misregistration - (pair[0].correction + pair[1].correction) / 2));
  }
  chart.note = "It is measured by spectral diversity. 0.001 px leaves a step of 0.06 rad between two bursts.";
  return chart;
}

}  // namespace

void add_swath(SummaryDraft& summary, const ResampleSummary& result) {
  if (!result.swath || result.swath->bursts.empty()) return;
  const Swath& swath = *result.swath;
  const auto count = std::ssize(swath.bursts);
  const auto guessed = std::ranges::count(swath.bursts, true, &Burst::ambiguous);
  summary.add_line(
      "bursts", fmt::format("{}, {}", count, swath.annotated ? "from the annotation" : "found in the data"));
  summary.json["swath"] = {{"bursts", count},
                           {"seams", swath.seams()},
                           {"annotated", swath.annotated},
                           {"ambiguous", guessed > 0}};
  if (guessed == 0 || !result.carrier_estimated) return;
  summary.warn(
      fmt::format("the Doppler centroid sweeps as in TOPS, but {} not one whole burst, so its whole "
                  "cycles are a guess, and the phase may be wrong; read the image from its SAFE "
                  "folder, or give `carrier`",
                  count == 1 ? "the image is" : "a part of the image is"));
}

void add_aligned_bursts(SummaryDraft& summary, const CoregisterResult& result) {
  // At the ends of a burst, an error of this many pixels is 0.1 rad.
  constexpr double kNotableError = 0.003;

  if (result.bursts.empty()) return;
  double worst = 0;
  for (const AlignedBurst& burst : result.bursts) {
    summary.json["bursts"].push_back(burst_as_json(burst));
    if (burst.source == BurstSource::fitted) worst = std::max(worst, burst.sigma);
  }
  summary.add_line("burst models",
                   fmt::format("{} of {} fitted, to a standard error of at most {:.4f} px down",
                               std::ranges::count(result.bursts, BurstSource::fitted, &AlignedBurst::source),
                               result.bursts.size(), worst));
  add_overlaps(summary, result);
  if (worst > kNotableError) {
    summary.warn(
        fmt::format("the offset down of a burst is known only to {:.3f} px, which leaves a ramp in its "
                    "phase",
                    worst));
  }
  if (const std::string which = bursts_from(result.bursts, BurstSource::inferred); !which.empty())
    summary.warn(
        fmt::format("no model fits {}, so the offsets there come from a neighbour and the timing", which));
  if (const std::string which = bursts_from(result.bursts, BurstSource::none); !which.empty()) {
    summary.warn(
        fmt::format("the output is missing in {}, which the secondary lacks or where no model fits", which));
  }
}

void draw_bursts(report::Report& report, const ResampleSummary& resampled, Size secondary,
                 const CoregisterResult* aligned) {
  if (!resampled.swath || resampled.swath->bursts.empty()) return;
  report::Section section{"Bursts",
                          "The Doppler centroid sweeps through each burst, and falls back at the seam below "
                          "it. No window, model or kernel reaches across a seam."};
  section.panels.push_back(centroid_panel(*resampled.swath, secondary));
  add_scatter(section, centroid_chart(*resampled.swath, secondary.cols), 1);
  if (aligned != nullptr && aligned->bursts.size() > 1) {
    add_scatter(section, burst_offset_chart(*aligned), 0.1);
    add_scatter(section, overlap_chart(*aligned), 1);
  }
  report.sections.push_back(std::move(section));
}

}  // namespace subpix::workflow

#include "workflow/summaries/jobs.h"

#include <fmt/format.h>

#include <cmath>

#include "report/statistics.h"
#include "subpix/io/raster.h"

namespace subpix::workflow {
namespace {

void judge_tiles(report::Verdict& verdict, const DisparitySummary& totals, Index tiles) {
  using enum report::Verdict::Level;
  verdict.lower_to(10 * totals.matched <= tiles ? failed : good);
  verdict.headline = share_of(totals.matched, tiles, "tile") + " gave a disparity.";
  if (totals.matched > 0) {
    verdict.measured = {fmt::format("Disparity runs from {:.2f} to {:.2f} px, with a median of {:.2f}.",
                                    totals.least, totals.most, totals.median),
                        fmt::format("The median confidence is {:.2f}; photographs give about 0.6.",
                                    totals.median_confidence)};
  }
  if (totals.kept > 0)
    verdict.failures.push_back(with_share(totals.kept, tiles) +
                               " keep their initial value, which could not be refined.");
  if (const Index failures = tiles - totals.matched - totals.kept; failures > 0) {
    verdict.failures.push_back(with_share(failures, tiles) +
                               " have no match: they are occluded, lack texture, or lie beyond the range.");
    if (5 * failures > tiles)
      verdict.advice.emplace_back("If the gaps are the nearest or furthest objects, widen `range`.");
  }
}

void add_tiles(SummaryDraft& summary, const DisparitySummary& totals, Index tiles) {
  constexpr Index kNotable = 100;  // A count is notable from one tile in this many.
  constexpr double kWeak = 0.2;    // This is a confidence; photographs give about 0.6.
  summary.add_line("matched", with_share(totals.matched, tiles));
  if (totals.kept > 0)
    summary.add_line("not refined", with_share(totals.kept, tiles) + ", with a confidence of 0");
  if (totals.matched > 0) {
    summary.add_line("disparity", fmt::format("{:.2f} to {:.2f} px, median {:.2f}", totals.least, totals.most,
                                              totals.median));
    summary.add_line("confidence", fmt::format("median {:.2f}", totals.median_confidence));
  }
  if (2 * totals.matched < tiles) {
    summary.warn(fmt::format(
        "{} matched; check {}, that the images are rectified, and their order: the left one comes first",
        totals.matched == 0 ? "no tile" : "under half of the tiles",
        totals.kept > totals.matched ? "`init-scale`" : "`range`"));
  } else if (totals.median_confidence < kWeak) {
    summary.warn("most matches are weak: the images are very noisy or repetitive, or not in the rig's order");
  }
  if (kNotable * totals.out_of_range > tiles)
    summary.warn(
        fmt::format("{} tiles match just beyond `range`, so it is too narrow", grouped(totals.out_of_range)));
  judge_tiles(summary.verdict, totals, tiles);
}

}  // namespace

void add_saved_tiles(SummaryDraft& summary, const ImageSource& disparity, const ImageSource& confidence,
                     bool initial) {
  const Size tiles = disparity.info().size;
  DisparitySummary totals;
  std::vector<float> matched;
  std::vector<float> confidences;
  for (Index row = 0; row < tiles.rows; ++row) {
    const std::vector<double> values = io::read_numbers(disparity, {row, 0, 1, tiles.cols});
    const std::vector<double> weights = io::read_numbers(confidence, {row, 0, 1, tiles.cols});
    for (Index k = 0; k < tiles.cols; ++k) {
      if (std::isnan(values[k])) continue;
      if (weights[k] > 0 || !initial) {
        matched.push_back(static_cast<float>(values[k]));
        confidences.push_back(static_cast<float>(weights[k]));
      } else {
        ++totals.kept;
      }
    }
  }
  const report::Distribution all(std::move(matched));
  totals.matched = all.size();
  totals.least = all.quantile(0);
  totals.median = all.quantile(0.5);
  totals.most = all.quantile(1);
  totals.median_confidence = report::Distribution(std::move(confidences)).quantile(0.5);
  add_tiles(summary, totals, tiles.area());
}

SummaryDraft summarise_disparity(const std::string& output, Index cameras, const DisparityResult& result,
                                 double seconds) {
  const DisparitySummary& totals = result.summary;
  const Index tiles = result.tiles.area();
  SummaryDraft summary(fmt::format("{}: {} tiles, from {} cameras", output, in_words(result.tiles), cameras));
  add_tiles(summary, totals, tiles);
  summary.add_line("device", in_words(totals.device, totals.threads));
  summary.add_line("time", fmt::format("{:.2f} s", seconds));
  summary.json = {{"output", output},
                  {"tiles", to_json(result.tiles)},
                  {"cameras", cameras},
                  {"matched", totals.matched},
                  {"kept", totals.kept},
                  {"out_of_range", totals.out_of_range},
                  {"disparity", {{"least", totals.least}, {"median", totals.median}, {"most", totals.most}}},
                  {"median_confidence", totals.median_confidence},
                  {"device", to_string(totals.device)},
                  {"threads", totals.threads},
                  {"matching_seconds", totals.seconds},
                  {"seconds", seconds}};
  return summary;
}

}  // namespace subpix::workflow

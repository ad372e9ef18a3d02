#include "disparity_summary.h"

#include <fmt/format.h>

namespace subpix::cli {

Summary summarise_disparity(const std::string& output, Index cameras, const DisparityResult& result,
                            double seconds) {
  constexpr Index kNotable = 100;  // one tile in this many
  constexpr double kWeak = 0.2;    // confidence; photographs give about 0.6
  const DisparitySummary& totals = result.summary;
  const Index tiles = result.tiles.area();
  Summary summary(fmt::format("{}: {} tiles, from {} cameras", output, show(result.tiles), cameras));
  summary.add_line("matched", with_share(totals.matched, tiles));
  if (totals.kept > 0)
    summary.add_line("not refined", with_share(totals.kept, tiles) + ", with a confidence of 0");
  if (totals.matched > 0) {
    summary.add_line("disparity", fmt::format("{:.2f} to {:.2f} px, median {:.2f}", totals.least, totals.most,
                                              totals.median));
    summary.add_line("confidence", fmt::format("median {:.2f}", totals.median_confidence));
  }
  summary.add_line("device", in_words(totals.device, totals.threads));
  summary.add_line("time", fmt::format("{:.2f} s", seconds));
  if (2 * totals.matched < tiles) {
    summary.warnings.push_back(fmt::format(
        "{} matched; check {}, that the images are rectified, and their order: the left one comes first",
        totals.matched == 0 ? "no tile" : "under half of the tiles",
        totals.kept > totals.matched ? "--init-scale" : "--range"));
  } else if (totals.median_confidence < kWeak) {
    summary.warnings.emplace_back(
        "most matches are weak: the images are very noisy or repetitive, or not in the rig's order");
  }
  if (kNotable * totals.out_of_range > tiles)
    summary.warnings.push_back(
        fmt::format("{} tiles match just beyond --range, so it is too narrow", grouped(totals.out_of_range)));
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

}  // namespace subpix::cli

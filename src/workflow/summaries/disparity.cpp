#include "workflow/summaries/jobs.h"

#include <fmt/format.h>

#include <cmath>

#include "report/statistics.h"
#include "subpix/io/raster.h"

namespace subpix::workflow {
namespace {

/// The cells of a map, which are tiles or pixels.
struct Cells {
  Cells(Size size, int step) : count(size.area()), noun(step == 1 ? "pixel" : "tile") {}

  Index count;
  std::string noun;
};

void judge_cells(report::Verdict& verdict, const DisparitySummary& totals, const Cells& cells) {
  using enum report::Verdict::Level;
  verdict.lower_to(10 * totals.matched <= cells.count ? failed : good);
  verdict.headline = share_of(totals.matched, cells.count, cells.noun) + " gave a disparity.";
  if (totals.matched > 0) {
    verdict.measured = {fmt::format("Disparity runs from {:.2f} to {:.2f} px, with a median of {:.2f}.",
                                    totals.least, totals.most, totals.median),
                        fmt::format("The median confidence is {:.2f}; photographs give about 0.6.",
                                    totals.median_confidence)};
  }
  if (totals.kept > 0)
    verdict.failures.push_back(with_share(totals.kept, cells.count) +
                               " keep their initial value, which could not be refined.");
  if (const Index failures = cells.count - totals.matched - totals.kept; failures > 0) {
    verdict.failures.push_back(with_share(failures, cells.count) +
                               " have no match: they are occluded, lack texture, or lie beyond the range." +
                               (totals.filled > 0 ? " They were filled in from the background." : ""));
  }
}

/// `searched_freely` tells whether the range was found from the images.
void add_cells(SummaryDraft& summary, const DisparitySummary& totals, const Cells& cells,
               bool searched_freely) {
  constexpr Index kNotable = 100;  // A count is notable from one cell in this many.
  constexpr double kWeak = 0.2;    // This is a confidence; photographs give about 0.6.
  summary.add_line("matched", with_share(totals.matched, cells.count));
  if (totals.kept > 0)
    summary.add_line("not refined", with_share(totals.kept, cells.count) + ", with a confidence of 0");
  if (totals.blank > 0)
    summary.add_line("blank", "about " + grouped(totals.blank) + ", with no match, as in a sky");
  if (totals.filled > 0)
    summary.add_line("filled", with_share(totals.filled, cells.count) + ", with a confidence of 0");
  if (totals.matched > 0) {
    summary.add_line("disparity", fmt::format("{:.2f} to {:.2f} px, median {:.2f}", totals.least, totals.most,
                                              totals.median));
    summary.add_line("confidence", fmt::format("median {:.2f}", totals.median_confidence));
  }
  if (10 * totals.ambiguous > cells.count) {
    summary.warn(fmt::format(
        "about {} {}s match as well at several disparities, as a repeating pattern does; a `range` "
        "narrower than its period would settle them",
        grouped(totals.ambiguous), cells.noun));
  } else if (2 * totals.matched < cells.count - totals.blank) {
    summary.warn(fmt::format(
        "{} matched; check {}that the images are rectified, and their order: the left one comes first",
        totals.matched == 0 ? "no " + cells.noun : "under half of the " + cells.noun + 's',
        totals.kept > totals.matched ? "`init-scale`, "
        : searched_freely            ? ""
                                     : "`range`, "));
  } else if (totals.median_confidence < kWeak) {
    summary.warn("most matches are weak: the images are very noisy or repetitive, or not in the rig's order");
  } else if (searched_freely && totals.median < 0 && totals.most < 1 && totals.least < -1) {
    summary.warn(
        "the disparities are negative: unless the cameras converge, the images are swapped, and the left one "
        "must come first");
  }
  if (kNotable * totals.out_of_range > cells.count) {
    summary.warn(
        fmt::format("{} {}s match beyond `range`, so it is too narrow; without it, the range is found",
                    grouped(totals.out_of_range), cells.noun));
  }
  judge_cells(summary.verdict, totals, cells);
}

/// Says what the run found in its images and allowed for, and returns the same as JSON.
Json add_survey(SummaryDraft& summary, const SceneSurvey& survey) {
  Json json = {{"searched", nullptr},
               {"misalignment", nullptr},
               {"reduction", survey.reduction},
               {"hot_pixels", survey.hot_pixels},
               {"margin_pixels", survey.margin_pixels},
               {"mosaic", survey.mosaic},
               {"fixed_pattern", survey.fixed_pattern},
               {"blocking", survey.blocking}};
  if (const auto& range = survey.searched) {
    summary.add_line("searched", fmt::format("{:.4g} to {:.4g} px", range->least, range->most));
    json["searched"] = {{"least", range->least}, {"most", range->most}};
  }
  if (survey.misalignment) {
    const auto [least, most] = *survey.misalignment;
    summary.add_line("rows aligned",
                     fmt::format("the second image lay {:.2f} to {:.2f} px too low", least, most));
    json["misalignment"] = {{"least", least}, {"most", most}};
  }
  if (survey.reduction > 1)
    summary.add_line("matched at",
                     fmt::format("1/{} of the size, because of noise, blur, a large frame or a wide range",
                                 survey.reduction));
  if (survey.hot_pixels > 0) summary.add_line("mended", grouped(survey.hot_pixels) + " hot or dead pixels");
  if (survey.margin_pixels > 0)
    summary.add_line("left out", grouped(survey.margin_pixels) + " pixels of blank margins");
  if (survey.blocking > 0) summary.add_line("smoothed", "the blocks that compression left");
  if (constexpr double kHeavy = 5; survey.blocking > kHeavy) {
    summary.warn(
        "the images are heavily compressed, so faint surfaces have no match and the rest are about a third "
        "as "
        "precise; JPEG of quality 90 or more, or a lossless format, would keep their detail");
  }
  if (survey.mosaic)
    summary.warn("the images look like raw mosaics, and were matched as such; `bayer` names their colours",
                 Diagnostic::Code::assumption);
  if (survey.fixed_pattern) {
    summary.warn(
        "the images share a fixed pattern, which was kept from attracting the match but still adds noise; "
        "a dark frame or a flat field would remove it",
        Diagnostic::Code::assumption);
  }
  return json;
}

}  // namespace

void add_saved_cells(SummaryDraft& summary, const ImageSource& disparity, const ImageSource& confidence,
                     int step, bool initial, bool filled) {
  const Size tiles = disparity.info().size;
  DisparitySummary totals;
  std::vector<float> matched;
  std::vector<float> confidences;
  for (Index row = 0; row < tiles.rows; ++row) {
    const std::vector<double> values = io::read_numbers(disparity, {row, 0, 1, tiles.cols});
    const std::vector<double> weights = io::read_numbers(confidence, {row, 0, 1, tiles.cols});
    for (Index k = 0; k < tiles.cols; ++k) {
      if (std::isnan(values[k])) continue;
      if (weights[k] > 0 || !(initial || filled)) {
        matched.push_back(static_cast<float>(values[k]));
        confidences.push_back(static_cast<float>(weights[k]));
      } else {
        ++(filled ? totals.filled : totals.kept);
      }
    }
  }
  const report::Distribution all(std::move(matched));
  totals.matched = all.size();
  totals.least = all.quantile(0);
  totals.median = all.quantile(0.5);
  totals.most = all.quantile(1);
  totals.median_confidence = report::Distribution(std::move(confidences)).quantile(0.5);
  add_cells(summary, totals, {tiles, step}, false);
}

SummaryDraft summarise_disparity(const std::string& output, Index cameras, const DisparityOptions& options,
                                 const DisparityResult& result, double seconds) {
  const DisparitySummary& totals = result.summary;
  const Cells cells(result.tiles, options.step);
  SummaryDraft summary(
      fmt::format("{}: {} {}s, from {} cameras", output, in_words(result.tiles), cells.noun, cameras));
  add_cells(summary, totals, cells, !options.range);
  Json survey = add_survey(summary, totals.survey);
  summary.add_line("device", in_words(totals.device, totals.threads));
  summary.add_line("time", fmt::format("{:.2f} s", seconds));
  summary.json = {{"output", output},
                  {"tiles", to_json(result.tiles)},
                  {"step", options.step},
                  {"cameras", cameras},
                  {"matched", totals.matched},
                  {"kept", totals.kept},
                  {"filled", totals.filled},
                  {"ambiguous", totals.ambiguous},
                  {"blank", totals.blank},
                  {"out_of_range", totals.out_of_range},
                  {"disparity", {{"least", totals.least}, {"median", totals.median}, {"most", totals.most}}},
                  {"median_confidence", totals.median_confidence},
                  {"survey", std::move(survey)},
                  {"device", to_string(totals.device)},
                  {"threads", totals.threads},
                  {"matching_seconds", totals.seconds},
                  {"seconds", seconds}};
  return summary;
}

}  // namespace subpix::workflow

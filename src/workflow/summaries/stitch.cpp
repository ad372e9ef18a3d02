#include "workflow/summaries/jobs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace subpix::workflow {
namespace {

constexpr SeamStatus kStatuses[] = {SeamStatus::measured, SeamStatus::guided, SeamStatus::inferred,
                                    SeamStatus::rejected};

/// Returns such as "10.2% down, 9.8% across", and leaves out an axis that is unknown.
std::string known_parts(Offset value, std::string_view unit) {
  std::vector<std::string> parts;
  if (!std::isnan(value.down)) parts.push_back(fmt::format("{:.1f}{} down", value.down, unit));
  if (!std::isnan(value.across)) parts.push_back(fmt::format("{:.1f}{} across", value.across, unit));
  return fmt::to_string(fmt::join(parts, ", "));
}

void add_stage(SummaryDraft& summary, const io::ScanFiles& scan, const StageModel& stage) {
  const auto add_known = [&](std::string_view label, Offset value, std::string_view unit) {
    if (const std::string text = known_parts(value, unit); !text.empty()) summary.add_line(label, text);
  };
  add_known("overlap", stage.overlap, "%");
  add_known("stage error", stage.repeatability, " px");
  add_known("backlash", stage.backlash, " px");
  if (!std::isnan(stage.angle))
    summary.add_line("camera", fmt::format("turned {:.2f} degrees from the stage", stage.angle));
  if (stage.orientation != Orientation{})
    summary.add_line("axes", axes_in_words(stage.orientation, scan.tiles.front().stage.has_value()));

  summary.json["stage"] = {{"overlap", to_json(stage.overlap)},
                           {"repeatability", to_json(stage.repeatability)},
                           {"backlash", to_json(stage.backlash)},
                           {"angle", stage.angle},
                           {"scale", stage.scale},
                           {"swapped", stage.orientation.swapped},
                           {"flipped_down", stage.orientation.flipped_down},
                           {"flipped_across", stage.orientation.flipped_across},
                           {"guessed", stage.guessed}};
}

std::vector<std::string> doubts(const io::ScanFiles& scan, const StitchResult& result) {
  constexpr double kVisible = 1.5;  // Detail looks doubled from this many pixels of residual.
  constexpr double kLoose = 0.3;    // An overlap that correlates by less than this matches loosely.
  constexpr double kOffScale = 0.02;
  const StitchSummary& totals = result.summary;
  const Index matched = totals.count(SeamStatus::measured) + totals.count(SeamStatus::guided);
  const Index tiles = std::ssize(scan.tiles);
  const bool only_repeats =
      totals.repeating_seams > 0 && matched + totals.repeating_seams == std::ssize(result.seams);
  std::vector<std::string> doubts;
  if (totals.repeating_seams > 0) {
    doubts.push_back(fmt::format(
        "the specimen repeats, and the pixels of {} of the {} seams do not show which repeat is right, so a "
        "tile that the stage misplaced may lie whole periods off; `seams` lists them as inferred",
        grouped(totals.repeating_seams), grouped(std::ssize(result.seams))));
  }
  if (tiles > 1 && matched + totals.repeating_seams == 0) {
    doubts.emplace_back(
        result.seams.empty()
            ? "no tiles are neighbours, so all lie where the layout puts them"
            : "no seam could be measured, so every tile lies where the layout puts it; check the "
              "layout, or choose another `channel`");
  } else if (totals.groups > 1 && !only_repeats) {
    doubts.push_back(fmt::format(
        "matches join the {} tiles into {} separate groups ({} of them lone tiles), which only the stage "
        "model places; `seams` lists the inferred seams",
        grouped(tiles), grouped(totals.groups), grouped(totals.unmatched_tiles)));
  }
  if (std::abs(result.stage.scale - 1) > kOffScale) {
    doubts.push_back(
        fmt::format("the tiles moved {:.3f} times as far as their stage positions say; check the pixel size",
                    result.stage.scale));
  }
  if (result.stage.guessed)
    doubts.emplace_back(
        "no seam showed the step on one axis or both, or the specimen repeats, so the step is a guess; "
        "`overlap` sets its length");
  if (const Index rejected = totals.count(SeamStatus::rejected); rejected > 0) {
    doubts.push_back(fmt::format(
        "{} of the {} seams gave a match that the others or the stage contradict, and {} left out",
        grouped(rejected), grouped(std::ssize(result.seams)), rejected == 1 ? "was" : "were"));
  }
  if (totals.unconfirmed_seams > 0) {
    doubts.push_back(fmt::format(
        "{} of the seams matched far from where the stage positions put them, and no other seam checks that",
        grouped(totals.unconfirmed_seams)));
  }
  if (totals.rms_residual > kVisible) {
    doubts.push_back(
        fmt::format("the seams disagree by {:.1f} px RMS, so shifts alone cannot join these tiles: the lens "
                    "may distort, or the specimen may have moved",
                    totals.rms_residual));
  }
  const auto loose = std::ranges::count_if(
      result.seams, [](const Seam& seam) { return seam.matched() && seam.score < kLoose; });
  if (2 * loose > matched)
    doubts.emplace_back(
        "most matched overlaps correlate by less than 0.3: the tiles are very noisy, or turned or scaled "
        "against each other");
  return doubts;
}

void judge_seams(report::Verdict& verdict, const io::ScanFiles& scan, const StitchResult& result) {
  using enum report::Verdict::Level;
  const StitchSummary& totals = result.summary;
  const Index seams = std::ssize(result.seams);
  const Index matched = totals.count(SeamStatus::measured) + totals.count(SeamStatus::guided);
  if (seams == 0) {
    verdict.headline = "The scan has no seams.";
    return;
  }
  verdict.lower_to(matched + totals.repeating_seams == 0 ? failed : 5 * matched < 4 * seams ? partial : good);
  verdict.headline = fmt::format("{} matched, between {} tiles.", share_of(matched, seams, "seam"),
                                 grouped(std::ssize(scan.tiles)));
  if (!std::isnan(totals.rms_residual)) {
    verdict.measured.push_back(
        fmt::format("They agree with the positions to {:.3f} px RMS, and {:.3f} px at worst.",
                    totals.rms_residual, totals.max_residual));
  } else if (matched > 0) {
    verdict.measured.emplace_back("They close no loop, so none checks another.");
  }
  if (const std::string overlap = known_parts(result.stage.overlap, "%"); !overlap.empty())
    verdict.measured.push_back(fmt::format("The tiles overlap by {}.", overlap));
  if (const std::string error = known_parts(result.stage.repeatability, " px"); !error.empty())
    verdict.measured.push_back(fmt::format("The stage repeats its steps to {}.", error));
  if (const Index inferred = totals.count(SeamStatus::inferred) - totals.repeating_seams; inferred > 0) {
    verdict.failures.push_back(
        with_share(inferred, seams) +
        " are inferred: their overlap shows too little, so the other seams and the stage place them.");
  }
  if (totals.repeating_seams > 0) {
    verdict.lower_to(unjudged);
    verdict.advice.push_back(
        with_share(totals.repeating_seams, seams) +
        " of the seams match equally well in several places, since the specimen repeats. They are inferred: "
        "the stage chose the repeat, which is right unless it missed by half a period or more.");
  }
  if (matched + totals.repeating_seams < seams)
    verdict.advice.emplace_back(
        "Look at the dashed seams. Bare glass does no harm; otherwise try another `channel`.");
}

/// Returns the registration with other positions, and with the residuals that they leave.
StitchResult judged(StitchResult measured, const std::vector<Point>& positions) {
  double squares = 0;
  double count = 0;
  StitchSummary& totals = measured.summary;
  totals.max_residual = 0;
  for (Seam& seam : measured.seams) {
    const auto step = [&](const std::vector<Point>& at) {
      return Offset{at[seam.second].row - at[seam.first].row, at[seam.second].col - at[seam.first].col};
    };
    seam.residual.down += step(measured.positions).down - step(positions).down;
    seam.residual.across += step(measured.positions).across - step(positions).across;
    if (!seam.matched()) continue;
    const double length = std::hypot(seam.residual.down, seam.residual.across);
    totals.max_residual = std::max(totals.max_residual, length);
    squares += length * length;
    ++count;
  }
  totals.rms_residual = std::sqrt(squares / count);
  measured.positions = positions;
  return measured;
}

}  // namespace

std::string axes_in_words(const Orientation& orientation, bool staged) {
  const char* rows = staged ? "y grows" : "rows count";
  const char* cols = staged ? "x grows" : "columns count";
  const char* down = orientation.flipped_down ? "upward" : "downward";
  const char* across = orientation.flipped_across ? "leftward" : "rightward";
  return fmt::format("{}: in the images, {} {} and {} {}", orientation.swapped ? "swapped" : "flipped", cols,
                     orientation.swapped ? down : across, rows, orientation.swapped ? across : down);
}

void add_scan(SummaryDraft& summary, const io::ScanFiles& scan) {
  const Size size = scan.tiles.front().size;
  const bool equal = std::ranges::all_of(scan.tiles, [&](const Tile& tile) { return tile.size == size; });
  summary.add_line("tiles", fmt::format("{} of {}, from {}", grouped(std::ssize(scan.tiles)),
                                        equal ? in_words(size) + " pixels" : "several sizes", scan.format));
  if (scan.turned)
    summary.add_line("orientation", "tiles are turned as their tags say, so x and y are as displayed");
  if (scan.unpacked)
    summary.add_line("values", "each tile's scale and offset are applied, since they differ");
  summary.warn_of_inputs(scan.warnings);
  summary.json.update({{"format", scan.format}, {"tiles", scan.tiles.size()}, {"channels", scan.channels}});
}

void add_registration(SummaryDraft& summary, const io::ScanFiles& scan, const StitchResult& result,
                      const StitchResult* measured) {
  const StitchSummary& totals = result.summary;
  Json& seams = summary.json["seams"] = {{"total", result.seams.size()}};
  summary.add_line("seams", grouped(std::ssize(result.seams)));
  for (const SeamStatus status : kStatuses) {
    seams[std::string(to_string(status))] = totals.count(status);
    if (totals.count(status) > 0)
      summary.add_line(to_string(status), with_share(totals.count(status), std::ssize(result.seams)));
  }
  if (!std::isnan(totals.rms_residual))
    summary.add_line("residual",
                     fmt::format("{:.3f} px RMS, {:.3f} at most", totals.rms_residual, totals.max_residual));
  if (totals.bin > 1) summary.add_line("bins", fmt::format("registered on {0}x{0} pixels", totals.bin));
  if (totals.hot_pixels) summary.add_line("hot pixels", "left out of registration, and kept in the mosaic");
  if (totals.repeating_seams > 0) {
    summary.add_line("repeats",
                     fmt::format("{} inferred seams match in several places, and the stage chose among those",
                                 grouped(totals.repeating_seams)));
  }
  add_stage(summary, scan, result.stage);
  summary.add_line("device", in_words(totals.device, totals.threads));

  judge_seams(summary.verdict, scan, result);
  const std::vector<std::string> found = doubts(scan, measured != nullptr ? *measured : result);
  for (const std::string& doubt : found) summary.warn(doubt);
  summary.json.update({{"doubtful", !found.empty()},
                       {"groups", totals.groups},
                       {"unmatched_tiles", totals.unmatched_tiles},
                       {"rms_residual", totals.rms_residual},
                       {"max_residual", totals.max_residual},
                       {"threshold", totals.threshold},
                       {"bin", totals.bin},
                       {"hot_pixels", totals.hot_pixels},
                       {"padding", totals.padding},
                       {"repeating_seams", totals.repeating_seams},
                       {"device", to_string(totals.device)},
                       {"threads", totals.threads},
                       {"registration_seconds", totals.seconds},
                       {"pair_seconds", totals.pair_seconds},
                       {"start_up_seconds", totals.start_up_seconds}});
}

StitchResult add_audit(SummaryDraft& summary, const io::ScanFiles& scan, const StitchResult& measured,
                       const std::vector<Point>& positions) {
  constexpr double kRounded = 1.5;  // Two tiles that are each rounded on both axes can be 1.41 px apart.
  StitchResult result = judged(measured, positions);
  add_registration(summary, scan, result, &measured);
  if (result.summary.max_residual > kRounded + std::fmax(measured.summary.max_residual, 0)) {
    summary.verdict.lower_to(report::Verdict::Level::partial);
    summary.verdict.failures.push_back(fmt::format(
        "These positions are up to {:.1f} px from where the seams put them.", result.summary.max_residual));
    summary.hints.emplace_back("Let subpix stitch register these tiles, and compare the residuals.");
  }
  return result;
}

void add_mosaic(SummaryDraft& summary, const MosaicSummary& mosaic) {
  const MosaicShape& shape = mosaic.shape;
  summary.add_line("mosaic",
                   fmt::format("{} pixels, {} channel{}, {} blend", in_words(shape.size()), shape.channels(),
                               shape.channels() == 1 ? "" : "s", to_string(mosaic.blend)));
  if (shape.labels)
    summary.add_line("labels", "placed at whole pixels, so that every value is one of a tile's");
  if (mosaic.padded_tiles > 0)
    summary.add_line("padding", fmt::format("a rim of one value is left out of {} of the tiles",
                                            grouped(mosaic.padded_tiles)));
  summary.json["mosaic"] = {{"size", to_json(shape.size())},       {"levels", shape.levels.size()},
                            {"blend", to_string(mosaic.blend)},    {"labels", shape.labels},
                            {"padded_tiles", mosaic.padded_tiles}, {"seconds", mosaic.seconds}};
  if (shape.integers != WideIntegers::none)
    summary.json["mosaic"]["integers"] = shape.integers == WideIntegers::uint32 ? "uint32" : "int32";
}

}  // namespace subpix::workflow

#include "workflow/summaries/jobs.h"

#include <fmt/format.h>

#include <cmath>

#include "workflow/run/figures.h"
#include "workflow/summaries/bursts.h"

namespace subpix::workflow {
namespace {

const char* type_name(SampleType type) {
  if (is_complex(type)) return type == SampleType::complex64 ? "complex64" : "complex128";
  return type == SampleType::float32 ? "float32" : "float64";
}

void add_carrier(SummaryDraft& summary, const LocalCarrier<double>& carrier, const ResampleSummary& result) {
  const bool estimated = result.carrier_estimated;
  const bool none = carrier.down == 0 && carrier.rate == 0 && carrier.across == 0;
  std::string text = none ? "none" : fmt::format("{:.3f} cycles per row at the centre", carrier.down);
  if (carrier.rate != 0) text += fmt::format(", changing by {:.4f} a row", carrier.rate);
  if (carrier.across != 0) text += fmt::format(", {:.3f} per column", carrier.across);
  if (result.carrier_annotated) text += " (from the product's metadata)";
  summary.add_line("carrier", text + (estimated ? " (found in the data)" : ""));
  summary.json["carrier"] = {
      {"down", carrier.down}, {"rate", carrier.rate}, {"across", carrier.across}, {"estimated", estimated}};
  add_swath(summary, result);
  const bool has_bursts = result.swath && !result.swath->bursts.empty();
  if (estimated && !has_bursts && (carrier.rate != 0 || std::abs(carrier.down) > 0.4)) {
    summary.hints.emplace_back(
        "The data fix a centroid only modulo one cycle per row. For interferometry, give `carrier` or "
        "`doppler`.");
  }
}

}  // namespace

SummaryDraft summarise_image(const std::string& output, const io::ImageHeader& header) {
  const std::size_t bands = header.bands.size();
  SummaryDraft summary(fmt::format("Wrote {}: {}x{} pixels of {}{}", output, header.info.size.rows,
                                   header.info.size.cols, type_name(header.info.type),
                                   bands > 1 ? fmt::format(", {} bands", bands) : ""));
  summary.json = {{"output", output},
                  {"size", to_json(header.info.size)},
                  {"type", type_name(header.info.type)},
                  {"bands", bands}};
  return summary;
}

std::string resampling_headline(const std::string& secondary, Size grid) {
  return fmt::format("{} was resampled onto {} pixels.", layer_name(secondary), in_words(grid));
}

void judge_missing(report::Verdict& verdict, const std::string& amount, double share) {
  using enum report::Verdict::Level;
  if (share == 0) return;
  verdict.failures.push_back(
      amount +
      " of the pixels have no value, since a sample that they need is missing or outside the secondary.");
  if (share < 0.5) return;
  verdict.lower_to(share == 1 ? failed : partial);
  verdict.advice.emplace_back(
      "If the images should overlap more, check the offsets, the map origins and `no-data`.");
}

std::string correction_headline(const std::string& image, bool sharpened, bool demosaiced) {
  return fmt::format("{} was {}{}{}.", layer_name(image), demosaiced ? "demosaiced" : "",
                     demosaiced && sharpened ? " and " : "",
                     sharpened ? "corrected for its lens's blur" : "");
}

void judge_gaps(report::Verdict& verdict, const std::string& amount, double share) {
  using enum report::Verdict::Level;
  if (share == 0) return;
  verdict.failures.push_back(amount + " of the pixels have no value, since they lie near missing ones.");
  if (share > 0.5) verdict.lower_to(share == 1 ? failed : partial);
}

void add_resampling(SummaryDraft& summary, const io::ImageHeader& header, const ResampleOptions& options,
                    std::span<const ResampleSummary> results, double seconds) {
  const ResampleSummary& first = results.front();
  std::string kernel =
      fmt::format("{}, {} tap{}", to_string(options.kernel.type), first.taps, first.taps > 1 ? "s" : "");
  if (first.bandwidth) {
    kernel += fmt::format(", bandwidth {:.2f} down, {:.2f} across{}", first.bandwidth->down,
                          first.bandwidth->across, options.bandwidth ? "" : " (found in the data)");
  }
  summary.add_line("kernel", kernel);
  summary.json.update({{"kernel", to_string(options.kernel.type)},
                       {"taps", first.taps},
                       {"bandwidth", first.bandwidth ? to_json(*first.bandwidth) : Json()}});
  if (options.kernel.taps != 0 && options.kernel.taps != first.taps)
    summary.warn(fmt::format("`taps` has no effect on the {} kernel", to_string(options.kernel.type)),
                 Diagnostic::Code::assumption);
  if (first.carrier) add_carrier(summary, *first.carrier, first);

  const Index pixels = header.info.size.area() * std::ssize(results);
  Index missing = 0;
  for (const ResampleSummary& result : results) missing += result.missing;
  summary.add_line("missing", with_share(missing, pixels));
  judge_missing(summary.verdict, with_share(missing, pixels),
                static_cast<double>(missing) / static_cast<double>(pixels));
  summary.verdict.measured.push_back(fmt::format("The kernel was {}.", kernel));
  if (missing == pixels) summary.warn("every pixel is missing: no offset leads to data in the secondary");
  summary.add_line("time", fmt::format("{:.2f} s, {:.1f} megapixels a second", seconds,
                                       1e-6 * static_cast<double>(pixels) / seconds));
  summary.add_line("device", in_words(first.device, first.threads));
  summary.json.update({{"missing", missing},
                       {"seconds", seconds},
                       {"device", to_string(first.device)},
                       {"threads", first.threads}});
}

}  // namespace subpix::workflow

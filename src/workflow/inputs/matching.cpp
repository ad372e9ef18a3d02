#include "workflow/inputs/matching.h"

#include <algorithm>

#include "workflow/run/provenance.h"
#include "workflow/schema/builder.h"

namespace subpix::workflow {
namespace {

/// A field records how each image was read, whichever of the request's options said so.
void record_reading(const std::string& prefix, ImageOptions image, Settings& settings) {
  if (image.byte_order == io::ByteOrder::little) image.byte_order.reset();
  SchemaBuilder schema;
  add_image(schema, image, prefix);
  for (const Option& option : schema.finish()) {
    if (const std::string text = to_string(option.value()); !text.empty())
      settings.emplace_back(option.name, text);
  }
}

}  // namespace

MatchingInputs open_matching(MatchingRequest& matching, const ImagePair& images) {
  OffsetsOptions& options = matching.options;
  const OffsetsOptions defaults;
  if ((options.prefilters.empty() || options.prefilters == defaults.prefilters) &&
      options.prefilter_width != defaults.prefilter_width)
    throw OptionError("prefilter-width", "has no effect without `prefilter`");
  if (std::ranges::count(options.prefilters, Prefilter::smooth) == 0 &&
      options.smoothing_width != defaults.smoothing_width)
    throw OptionError("smoothing-width", "has no effect without `prefilter=smooth`");
  MatchingInputs inputs;
  inputs.pair = open_pair(images);
  const io::Frame& reference = inputs.pair.reference->frame();
  const io::Frame& secondary = inputs.pair.secondary->frame();
  inputs.frames = {reference, secondary};
  options.origin_shift = inputs.origin_shift(reference, secondary);
  if (!matching.mask.empty()) inputs.mask = inputs.open_on_grid("mask", matching.mask, reference);
  if (!matching.prior.empty()) {
    with_option_context("prior", [&] {
      inputs.prior = io::open_offsets(matching.prior, reference.size);
      io::require_same_grid(reference, inputs.frames.emplace_back(io::offsets_frame(matching.prior)));
    });
  }
  if (!matching.search.empty()) {
    with_option_context("search", [&] {
      inputs.search = io::open_search(matching.search, reference.size);
      io::require_same_grid(reference, inputs.frames.emplace_back(io::offsets_frame(matching.search)));
    });
  }
  return inputs;
}

io::FieldHeader field_header(const OffsetsPlan& plan, MatchingRequest matching, const ImagePair& images,
                             const OpenedPair& pair) {
  const OffsetsOptions& options = matching.options;
  Settings used = settings(options);
  used.emplace_back("reference", images.reference.name);
  used.emplace_back("secondary", images.secondary.name);
  record_reading("reference-", images.reference_only.over(images.both), used);
  record_reading("secondary-", images.secondary_only.over(images.both), used);
  // A field records every option of matching that has a value, even its default.
  SchemaBuilder schema;
  add_matching(schema, matching);
  for (const Option& option : schema.finish()) {
    const std::string text = to_string(option.value());
    if (!text.empty() && std::ranges::count(used, option.name, &Settings::value_type::first) == 0)
      used.emplace_back(option.name, text);
  }
  if (!matching.prior.empty()) used.emplace_back("prior-field", matching.prior.name);
  if (!matching.search.empty()) used.emplace_back("search-raster", matching.search.name);
  const bool complex = is_complex(pair.reference->info().type) && is_complex(pair.secondary->info().type);
  return {plan.grid(),
          pair.reference->info().size,
          pair.reference->georeference(),
          options.origin_shift,
          options.fill,
          used,
          pair.secondary->info().size,
          complex && options.method != Method::amplitude,
          {plan.windows().begin(), plan.windows().end()}};
}

}  // namespace subpix::workflow

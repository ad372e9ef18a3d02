#include "workflow/inputs/inputs.h"

#include <algorithm>

#include "workflow/run/provenance.h"
#include "workflow/schema/builder.h"

namespace subpix::workflow {

MatchingInputs open_matching(const MatchingRequest& matching, const ImagePair& images) {
  const OffsetsOptions& options = matching.options;
  const OffsetsOptions defaults;
  if ((options.prefilters.empty() || options.prefilters == defaults.prefilters) &&
      options.prefilter_width != defaults.prefilter_width)
    throw OptionError("prefilter-width", "has no effect without `prefilter`");
  if (std::ranges::count(options.prefilters, Prefilter::smooth) == 0 &&
      options.smoothing_width != defaults.smoothing_width)
    throw OptionError("smoothing-width", "has no effect without `prefilter=smooth`");
  MatchingInputs inputs;
  inputs.pair = open_pair(images, options.constant_run != 0, inputs);
  const io::Frame& reference = inputs.pair.reference->frame();
  inputs.options = options;
  inputs.options.origin_shift = inputs.pair.matched_shift;
  inputs.options.prior = prior_motion(options.prior, inputs.pair);
  if (!matching.mask.empty()) inputs.mask = inputs.open_mask("mask", matching.mask, reference);
  const auto open = [&](const char* option, const io::Input& input, auto open_source) {
    std::unique_ptr<OffsetSource> source;
    if (input.empty()) return source;
    with_option_context(option, [&] {
      source = open_source();
      io::require_same_grid(reference, inputs.frames.emplace_back(io::offsets_frame(input)));
    });
    return source;
  };
  inputs.prior = open("prior", matching.prior, [&] { return open_prior(matching.prior, inputs.pair); });
  inputs.search =
      open("search", matching.search, [&] { return io::open_search(matching.search, reference.size); });
  return inputs;
}

io::FieldHeader field_header(const OffsetsPlan& plan, MatchingRequest matching, const ImagePair& images,
                             const OpenedPair& pair) {
  const OffsetsOptions& options = matching.options;
  Settings used = settings(options);
  used.emplace_back("reference", images.reference.name);
  used.emplace_back("secondary", images.secondary.name);
  // A field records every option of matching, even at its default, and how each image was read.
  ImageOptions reading[] = {images.reference_only.over(images.both), images.secondary_only.over(images.both)};
  SchemaBuilder schema;
  add_image(schema, reading[0], "reference-");
  add_image(schema, reading[1], "secondary-");
  add_matching(schema, matching);
  for (const Option& option : schema.finish()) record_once(option, used);
  if (images.ignore_georeferencing) used.emplace_back("ignore-georeferencing", "true");
  if (!matching.prior.empty()) used.emplace_back("prior-field", matching.prior.name);
  if (!matching.search.empty()) used.emplace_back("search-raster", matching.search.name);
  const bool complex = is_complex(pair.reference->info().type) && is_complex(pair.secondary->info().type);
  io::FieldHeader header{plan.grid(),
                         pair.reference->info().size,
                         pair.reference->georeference(),
                         pair.relation.shift,
                         options.fill,
                         used,
                         pair.secondary->info().size,
                         complex && options.method != Method::amplitude,
                         {plan.windows().begin(), plan.windows().end()}};
  if (const auto& regridding = pair.relation.regridding)
    header.notes.emplace_back(kSecondaryGridNote, regridding->description());
  if (!pair.relation.paired_by.empty()) header.notes.emplace_back(kPairedByNote, pair.relation.paired_by);
  return header;
}

std::string note_of(const io::FieldHeader& header, const std::string& name) {
  const auto note = std::ranges::find(header.notes, name, [](const auto& item) { return item.first; });
  return note == header.notes.end() ? "" : note->second;
}

}  // namespace subpix::workflow

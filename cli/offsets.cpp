#include "command.h"
#include "files.h"
#include "offsets_flags.h"
#include "offsets_summary.h"
#include "progress.h"
#include "subpix/io/field_file.h"

namespace subpix::cli {
namespace {

class OffsetsCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {
        "offsets", "Measure a dense field of offsets between two images",
        "An offset (down, across) means that reference pixel p lies at p + offset in the secondary. Where\n"
        "georeferenced images have different origins, offsets leave that difference out."};
  }

  void declare(Flags& flags) override {
    flags.add_output(output_, "The field: a GeoTIFF with one cell for each window");
    offsets_.declare(flags);
    pair_.declare(flags);
  }

  [[nodiscard]] Summary run(const Common& common) override {
    check_outputs({output_}, {pair_.reference, pair_.secondary, offsets_.mask_file, offsets_.prior_file},
                  common.overwrite);
    const Stopwatch stopwatch;
    const auto [reference, secondary] = pair_.open();
    const auto mask = offsets_.open_mask(*reference);
    const auto prior = offsets_.open_prior(*reference);
    offsets_.options.origin_shift = io::origin_shift(*reference, *secondary);
    OffsetsPlan plan(reference->info().size, offsets_.options, common.execution);

    ProgressMeter meter(common.quiet);
    io::FieldWriter writer(output_, header(plan.grid(), *reference), common.overwrite);
    const OffsetsSummary result =
        plan.run(*reference, *secondary, writer, {mask.get(), prior.get(), meter.callback()});
    writer.commit();
    return summarise_offsets(output_, plan.grid(), offsets_.options, result, stopwatch.seconds());
  }

 private:
  [[nodiscard]] io::FieldHeader header(const Grid& grid, const io::Raster& reference) const {
    const OffsetsOptions& options = offsets_.options;
    auto used = settings(options);
    used.emplace_back("reference", pair_.reference);
    used.emplace_back("secondary", pair_.secondary);
    pair_.reference_only.over(pair_.both).record("reference-", used);
    pair_.secondary_only.over(pair_.both).record("secondary-", used);
    if (!offsets_.mask_file.empty()) used.emplace_back("mask", offsets_.mask_file);
    if (!offsets_.prior_file.empty()) used.emplace_back("prior-field", offsets_.prior_file);
    return {grid, reference.info().size, reference.georeference(), options.origin_shift, options.fill, used};
  }

  PairFlags pair_;
  OffsetsFlags offsets_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> offsets_command() {
  return std::make_unique<OffsetsCommand>();
}

}  // namespace subpix::cli

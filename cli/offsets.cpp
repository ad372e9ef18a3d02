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
    check_outputs({output_}, common.overwrite);
    const Stopwatch stopwatch;
    const OffsetsInputs inputs = offsets_.open(pair_);
    protect_inputs({output_}, inputs.frames);
    const auto& [reference, secondary] = inputs.pair;
    OffsetsPlan plan(reference->info().size, offsets_.options, common.execution);

    ProgressMeter meter(common.quiet);
    io::FieldWriter writer(output_, offsets_.header(plan.grid(), pair_, inputs.pair), common.overwrite);
    const OffsetsSummary result =
        plan.run(*reference, *secondary, writer,
                 {inputs.mask.get(), inputs.prior.get(), meter.callback(), inputs.search.get()});
    writer.commit();
    Summary summary = summarise_offsets(output_, plan.grid(), offsets_.options, result, stopwatch.seconds());
    summary.warn_first(inputs.warnings);
    return summary;
  }

 private:
  PairFlags pair_;
  OffsetsFlags offsets_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> offsets_command() {
  return std::make_unique<OffsetsCommand>();
}

}  // namespace subpix::cli

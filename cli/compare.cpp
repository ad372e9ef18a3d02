#include <fmt/format.h>

#include "command.h"
#include "field_memory.h"
#include "subpix/io/field_file.h"
#include "subpix/simulate.h"
#include "summary.h"

namespace subpix::cli {
namespace {

class CompareCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"compare",
            "Print the error of a field against a known truth",
            "An error is a measured offset less the truth at its window's centre.",
            {"subpix compare field.tif truth.tif"}};
  }

  void declare(Flags& flags) override {
    flags.add_positional("FIELD", field_, "A field from 'subpix offsets'");
    flags.add_positional("TRUTH", truth_,
                         "Another field, or a raster of down and across on the reference's grid");
  }

  [[nodiscard]] Summary run(const Common& common) override {
    static_cast<void>(besides_field(besides_field(common.execution, field_), truth_));
    const io::FieldFile file = io::read_field(field_);
    const Score result = score(file.field, *io::open_offsets(truth_, file.header.reference_size));

    Summary summary(fmt::format("{} against {}", field_.name, truth_.name));
    summary.add_line("windows", with_share(result.compared, result.windows));
    if (result.compared > 0) {
      summary.add_line("RMS error", in_words(result.rms, 4));
      summary.add_line("reported sigma", in_words(result.reported_sigma, 4));
      summary.add_line("bias", in_words(result.bias, 4));
      summary.add_line("error length",
                       fmt::format("median {:.4f} px, largest {:.4f} px", result.median, result.largest));
      summary.add_line(fmt::format("over {} px", Score::kBlunder),
                       with_share(result.blunders, result.compared));
    } else {
      summary.warnings.emplace_back("no window is both measured and covered by the truth");
    }
    summary.json = {{"windows", result.windows},    {"compared", result.compared},
                    {"rms", to_json(result.rms)},   {"reported_sigma", to_json(result.reported_sigma)},
                    {"bias", to_json(result.bias)}, {"median", result.median},
                    {"largest", result.largest},    {"blunders", result.blunders}};
    return summary;
  }

 private:
  io::Input field_;
  io::Input truth_;
};

}  // namespace

std::unique_ptr<Command> compare_command() {
  return std::make_unique<CompareCommand>();
}

}  // namespace subpix::cli

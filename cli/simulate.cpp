#include <fmt/format.h>

#include <set>
#include <string>

#include "command.h"
#include "simulate_pair.h"
#include "simulate_scan.h"
#include "subpix/error.h"
#include "summary.h"

namespace subpix::cli {
namespace {

/// Declares one mode's flags so that each notes its name in `given` when it is used.
template <class Mode>
void declare_mode(Flags& flags, Mode& mode, std::set<std::string>& given) {
  Flags own;
  mode.declare(own);
  for (const Flag& flag : own.all()) {
    flags.group(flag.group);
    flags.add_custom(flag.name, flag.value_name, flag.help, flag.default_text,
                     [flag, &given](const Value& value) {
                       flag.read(value);
                       given.insert(flag.name);
                     });
  }
}

class SimulateCommand final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"simulate",
            "Make a pair of images, or a tile scan, whose motion is known exactly",
            "For a pair, names that end in .tif or .tiff give GeoTIFF, and others flat binary with an ENVI "
            "header. A scan is a folder of 16-bit TIFF tiles, with tiles.csv and truth.csv. The same flags "
            "always give the same pixels. This command always runs on the CPU.",
            {"subpix simulate before.tif after.tif --size 1024 --flow 3 --truth truth.tif",
             "subpix simulate scan --tiles 3x4 --size 512"}};
  }

  void declare(Flags& flags) override {
    flags.add_positional("REF", first_, "The reference image to write, or with --tiles the folder");
    flags.add("SEC", "", second_, "The secondary image to write");
    flags.add_custom("--size", "N|ROWSxCOLS", "Of an image, in pixels",
                     fmt::format("{}; a tile {}", show(pair_.options.size), show(scan_.options.tile)),
                     [this](std::string_view text) {
                       parse(text, pair_.options.size);
                       scan_.options.tile = pair_.options.size;
                     });
    flags.add("--seed", "N", seed_, "Chooses the random pattern");
    declare_mode(flags, pair_, pair_flags_);
    declare_mode(flags, scan_, scan_flags_);
  }

  [[nodiscard]] Summary run(const Common& common) override {
    return scan_flags_.contains("--tiles") ? run_scan(common) : run_pair(common);
  }

 private:
  [[nodiscard]] Summary run_pair(const Common& common) {
    if (!scan_flags_.empty()) throw InputError(*scan_flags_.begin() + ": is for a scan, which needs --tiles");
    if (second_.empty()) throw InputError("SEC is required, or --tiles to make a scan");
    pair_.reference_path = first_;
    pair_.secondary_path = second_;
    pair_.options.seed = seed_;
    return pair_.run(common);
  }

  [[nodiscard]] Summary run_scan(const Common& common) {
    if (!pair_flags_.empty()) throw InputError(*pair_flags_.begin() + ": is for a pair, not for --tiles");
    if (!second_.empty()) throw InputError(second_.name + ": --tiles takes one name, that of a folder");
    scan_.folder = first_.name;
    scan_.options.seed = seed_;
    return scan_.run(common);
  }

  io::Output first_;
  io::Output second_;
  std::uint64_t seed_ = SceneOptions().seed;
  PairSimulation pair_;
  ScanSimulation scan_;
  std::set<std::string> pair_flags_;
  std::set<std::string> scan_flags_;
};

}  // namespace

std::unique_ptr<Command> simulate_command() {
  return std::make_unique<SimulateCommand>();
}

}  // namespace subpix::cli

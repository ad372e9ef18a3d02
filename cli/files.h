// The files that a command reads and writes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "flags.h"
#include "subpix/error.h"
#include "subpix/io/raster.h"

namespace subpix::cli {

/// How to read an image: --band, --frequency, --polarisation, --no-data, --shape, --dtype and --byte-order.
struct ImageFlags {
  /// `prefix` is "--", or such as "--secondary-".
  void declare(
      Flags& flags, const std::string& prefix,
      const std::string& band_help = "From 1; by default colour becomes grey, and others give band 1");
  /// These, with `shared` standing in for any that were not given.
  [[nodiscard]] ImageFlags over(const ImageFlags& shared) const;
  [[nodiscard]] io::OpenOptions options(const std::string& name) const;
  [[nodiscard]] std::unique_ptr<io::Raster> open(const io::Input& input) const;
  /// Appends those that were given, for an output's metadata.
  void record(const std::string& prefix, std::vector<std::pair<std::string, std::string>>& settings) const;

  std::optional<int> band;
  std::optional<std::string> frequency;
  std::optional<std::string> polarisation;
  std::optional<double> no_data;
  std::optional<Size> shape;
  std::optional<std::string> dtype;
  std::optional<io::ByteOrder> byte_order;
};

/// What opening a command's inputs turned up.
struct Inputs {
  /// Where the reference's first pixel lies in the secondary, with a warning if only one is on a map.
  [[nodiscard]] Offset origin_shift(const io::Frame& reference, const io::Frame& secondary);

  std::vector<io::Frame> frames;
  std::vector<std::string> warnings;
};

class Summary;

/// Says on which axes the job worked, if any input had to be turned upright.
void add_axes(Summary& summary, const std::vector<io::Frame>& inputs);

struct Pair {
  std::unique_ptr<io::Raster> reference;
  std::unique_ptr<io::Raster> secondary;
};

/// REF and SEC, with image flags for both and for each alone.
struct PairFlags {
  void declare(Flags& flags);
  [[nodiscard]] Pair open() const;

  io::Input reference;
  io::Input secondary;
  ImageFlags both;
  ImageFlags reference_only;
  ImageFlags secondary_only;
};

/// For inputs that are not one image.
[[nodiscard]] inline io::Frame files_as_frame(std::vector<std::string> files) {
  return {.name = {}, .size = {}, .georeference = {}, .files = std::move(files)};
}

/// Throws InputError if an output is also another output, or exists and may not be replaced.
/// Empty names stand for files that were not asked for.
void check_outputs(const std::vector<std::string>& outputs, bool overwrite);

/// Throws InputError if an output is, or would remove, one of the files behind an input.
void protect_inputs(const std::vector<std::string>& outputs, const std::vector<io::Frame>& inputs);

/// Puts any bad input that `open` meets down to a flag.
template <class Open>
void blame(const std::string& flag, Open open) try {
  open();
} catch (const InputError& error) {
  throw OptionError(flag, error.what());
}

}  // namespace subpix::cli

#include "files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "subpix/error.h"
#include "subpix/io/output.h"
#include "summary.h"

namespace subpix::cli {
namespace {

namespace fs = std::filesystem;

/// Through links, and whether or not the files exist yet.
bool same_file(const std::string& a, const std::string& b) {
  if (a.empty() || b.empty()) return false;
  std::error_code error;
  if (fs::equivalent(a, b, error)) return true;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(a), error);
  return !error && resolved == fs::weakly_canonical(fs::absolute(b), error);
}

}  // namespace

void ImageFlags::declare(Flags& flags, const std::string& prefix, const std::string& band_help) {
  flags.add(prefix + "band", "N", band, band_help);
  flags.add(prefix + "frequency", "A|B", frequency, "In a NISAR file that has both");
  flags.add(prefix + "polarisation", "POL", polarisation,
            "Such as HH, in a NISAR or SNAP product with several");
  flags.add(prefix + "no-data", "VALUE", no_data, "Marks missing pixels, in place of the file's own value");
  flags.add(prefix + "shape", "ROWSxCOLS", shape, "Read a file with no header: one band, row by row");
  const std::string types = fmt::to_string(fmt::join(io::raw_dtypes(), ", "));
  flags.add_custom(prefix + "dtype", "TYPE", "Its samples: " + types, "",
                   [this, types](std::string_view text) {
                     if (std::ranges::count(io::raw_dtypes(), text) == 0) throw BadValue("one of " + types);
                     dtype = text;
                   });
  flags.offer(io::raw_dtypes());
  flags.add_custom(prefix + "byte-order", "little|big", "Its byte order [little]", "",
                   [this](std::string_view text) {
                     if (text != "little" && text != "big") throw BadValue("little or big");
                     byte_order = text == "big" ? io::ByteOrder::big : io::ByteOrder::little;
                   });
}

ImageFlags ImageFlags::over(const ImageFlags& shared) const {
  ImageFlags merged = *this;
  if (!band) merged.band = shared.band;
  if (!frequency) merged.frequency = shared.frequency;
  if (!polarisation) merged.polarisation = shared.polarisation;
  if (!no_data) merged.no_data = shared.no_data;
  if (!shape) merged.shape = shared.shape;
  if (!dtype) merged.dtype = shared.dtype;
  if (!byte_order) merged.byte_order = shared.byte_order;
  return merged;
}

io::OpenOptions ImageFlags::options(const std::string& name) const {
  io::OpenOptions options;
  options.band = band.value_or(options.band);
  options.frequency = frequency.value_or("");
  options.polarisation = polarisation.value_or("");
  options.no_data = no_data;
  if (shape) {
    if (!dtype) throw OptionError("dtype", fmt::format("needed with --shape, to read {}", name));
    options.raw = {*shape, *dtype, byte_order.value_or(io::ByteOrder::little)};
  } else if (dtype || byte_order) {
    throw OptionError("shape",
                      fmt::format("needed with --{}, to read {}", dtype ? "dtype" : "byte-order", name));
  }
  return options;
}

std::unique_ptr<io::Raster> ImageFlags::open(const io::Input& input) const {
  io::OpenOptions wanted = options(input.name);
  wanted.whole_colours = true;
  return io::open_raster(input, wanted);
}

void ImageFlags::record(const std::string& prefix,
                        std::vector<std::pair<std::string, std::string>>& settings) const {
  if (band) settings.emplace_back(prefix + "band", show(band));
  if (frequency) settings.emplace_back(prefix + "frequency", *frequency);
  if (polarisation) settings.emplace_back(prefix + "polarisation", *polarisation);
  if (no_data) settings.emplace_back(prefix + "no-data", show(no_data));
  if (shape) settings.emplace_back(prefix + "shape", show(shape));
  if (dtype) settings.emplace_back(prefix + "dtype", *dtype);
  if (byte_order == io::ByteOrder::big) settings.emplace_back(prefix + "byte-order", "big");
}

Offset Inputs::origin_shift(const io::Frame& reference, const io::Frame& secondary) {
  if (reference.on_map() != secondary.on_map()) {
    warnings.push_back(fmt::format("only {} is on a map, so both are taken to begin at the same place",
                                   (reference.on_map() ? reference : secondary).name));
  }
  return io::origin_shift(reference, secondary);
}

void add_axes(Summary& summary, const std::vector<io::Frame>& inputs) {
  std::vector<std::string> turned;
  for (const io::Frame& input : inputs) {
    if (input.orientation == io::Orientation::top_left) continue;
    turned.push_back(fmt::format("{} (orientation {})", input.name, static_cast<int>(input.orientation)));
    summary.json["orientation"][input.name] = static_cast<int>(input.orientation);
  }
  if (!turned.empty())
    summary.add_line("axes", fmt::format("as displayed, not as stored, for {}", fmt::join(turned, ", ")));
}

void PairFlags::declare(Flags& flags) {
  flags.add_positional("REF", reference, "The reference image: anything that GDAL opens, real or complex");
  flags.add_positional("SEC", secondary, "The secondary image, which may differ in size");
  flags.group("Input (for one image alone, write --reference-band, --secondary-shape and so on)");
  both.declare(flags, "--");
  flags.group("");
  reference_only.declare(flags, "--reference-");
  secondary_only.declare(flags, "--secondary-");
}

Pair PairFlags::open() const {
  return {reference_only.over(both).open(reference), secondary_only.over(both).open(secondary)};
}

void protect_inputs(const std::vector<std::string>& outputs, const std::vector<io::Frame>& inputs) {
  const auto is_input = [&](const std::string& path) {
    return std::ranges::any_of(inputs, [&](const io::Frame& input) {
      return std::ranges::any_of(input.files, [&](const std::string& file) { return same_file(path, file); });
    });
  };
  for (const std::string& output : outputs) {
    if (output.empty()) continue;
    if (is_input(output)) throw InputError(output + ": the output is also an input");
    for (const std::string& sidecar : io::stale_sidecars(output)) {
      if (is_input(sidecar))
        throw InputError(
            fmt::format("{}: the output would remove {}, which is also an input", output, sidecar));
    }
  }
}

void check_outputs(const std::vector<std::string>& outputs, bool overwrite) {
  for (const std::string& output : outputs) {
    for (const std::string& other : outputs) {
      if (&other != &output && same_file(output, other)) throw InputError(output + ": named for two outputs");
    }
    if (std::error_code error; !overwrite && fs::is_regular_file(output, error)) {
      throw InputError(output + ": already exists; --overwrite replaces it");
    }
  }
}

}  // namespace subpix::cli

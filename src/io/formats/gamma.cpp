#include "io/formats/gamma.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <limits>
#include <optional>
#include <utility>

#include "io/formats/headerless.h"
#include "io/paths.h"
#include "io/raster/completeness.h"
#include "io/refusals.h"
#include "io/text_file.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

constexpr std::size_t kSuffixLength = 4;  // The suffix is ".par" or "_par".

/// Samples that were swapped for another program often keep their .par, which cannot say so.
bool has_little_endian_header(const std::string& data) {
  const GdalErrors ignored;
  const Dataset flat = open_flat(data);
  const auto layout = flat ? find_layout(*flat, 1) : std::nullopt;
  return layout && layout->byte_order == ByteOrder::little;
}

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kGammaFormats = {{
    {"FCOMPLEX", "complex64"},
    {"SCOMPLEX", "complex_int16"},
    {"FLOAT", "float32"},
    {"SHORT", "int16"},
    {"BYTE", "uint8"},
}};

constexpr std::size_t kShownCharacters = 40;

class ParEntries {
 public:
  ParEntries(std::string_view text, std::string_view name) : text_(text), name_(name) {}

  /// Returns the first word after the key, which leaves out any unit.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view key) const {
    std::optional<std::string_view> found;
    for (std::size_t start = 0; start < text_.size();) {
      const std::string_view line = text_.substr(start, text_.find_first_of("\r\n", start) - start);
      start += line.size() + 1;
      const std::size_t colon = line.find(':');
      if (colon == std::string_view::npos || trimmed(line.substr(0, colon)) != key) continue;
      const std::string_view rest = trimmed(line.substr(colon + 1));
      const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
      if (found.value_or(word) != word)
        throw InputError(fmt::format("{}: gives two values for {}", name_, key));
      found = word;
    }
    return found;
  }

  [[nodiscard]] std::string_view word(std::string_view key) const {
    if (const auto found = find(key)) return *found;
    throw InputError(fmt::format("{}: has no {}, which a GAMMA image's .par must give", name_, key));
  }

  [[nodiscard]] Index whole(std::string_view key, int least) const {
    const std::string_view digits = word(key);
    int value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc{} || end != digits.data() + digits.size() || value < least)
      refuse(key, fmt::format("a whole number from {} to {}", least, std::numeric_limits<int>::max()));
    return value;
  }

  [[noreturn]] void refuse(std::string_view key, std::string_view wanted) const {
    throw InputError(
        fmt::format("{}: {} is '{}', not {}", name_, key, word(key).substr(0, kShownCharacters), wanted));
  }

 private:
  std::string_view text_;
  std::string_view name_;
};

}  // namespace

std::optional<GammaImage> find_gamma(const std::string& name) {
  const bool names_par = name.ends_with(".par") || name.ends_with("_par");
  const std::string data = names_par ? name.substr(0, name.size() - kSuffixLength) : name;
  const std::string par_file = names_par ? name : name + (is_local_file(name + ".par") ? ".par" : "_par");
  if (!is_local_file(par_file)) return std::nullopt;
  const std::string text = read_bytes(par_file, kMaxGammaParBytes + 1);
  // Other programs write .par files too.
  if (!names_par && (text.find("range_samples") == std::string::npos || has_little_endian_header(data)))
    return std::nullopt;
  if (names_par && has_little_endian_header(data))
    throw InputError(
        fmt::format("{}: the header beside {} says that it is little-endian; name that file", name, data));
  const GammaPar par = parse_gamma_par(text, par_file);

  std::error_code error;
  const auto bytes = static_cast<double>(std::filesystem::file_size(data, error));
  if (error) refuse_unopened(data, error);
  const GDALDataType type = raw_type(par.dtype);
  const Index pixel_bytes = GDALGetDataTypeSizeBytes(type);
  const Index row_bytes = par.line_header_bytes + par.size.cols * pixel_bytes;
  // The size is in floating point, where an absurd size cannot overflow.
  const double needed = static_cast<double>(par.size.rows) * row_bytes;
  if (bytes == needed) {
    FileLayout layout{data, type, ByteOrder::big, par.size, {par.line_header_bytes}, pixel_bytes, row_bytes};
    return GammaImage{std::move(layout), par_file};
  }
  // The file may be in another format, such as a GeoTIFF with its source's .par kept beside it.
  if (!names_par && try_open(data, nullptr)) return std::nullopt;
  throw InputError(fmt::format("{}: {}: has {:.0f} bytes, but the {}x{} samples of {} in {} take {:.0f}",
                               data, bytes < needed ? "truncated" : "too long", bytes, par.size.rows,
                               par.size.cols, par.format, par_file, needed));
}

GammaPar parse_gamma_par(std::string_view text, std::string_view name) {
  if (text.size() > kMaxGammaParBytes) {
    throw InputError(
        fmt::format("{}: is over the limit of {} MiB for a GAMMA .par", name, kMaxGammaParBytes >> 20));
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const ParEntries entries(text, name);
  GammaPar par;
  par.size.cols = entries.whole("range_samples", 1);
  par.size.rows = entries.whole("azimuth_lines", 1);
  if (entries.find("line_header_size")) par.line_header_bytes = entries.whole("line_header_size", 0);
  par.format = entries.word("image_format");
  const auto* const known =
      std::ranges::find(kGammaFormats, par.format, [](auto& entry) { return entry.first; });
  if (known == kGammaFormats.end())
    entries.refuse("image_format", "FCOMPLEX, SCOMPLEX, FLOAT, SHORT or BYTE");
  par.dtype = known->second;
  return par;
}

}  // namespace subpix::io

#include "io/formats/gamma_par.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <optional>
#include <utility>

#include "io/text_file.h"
#include "subpix/error.h"

namespace subpix::io {
namespace {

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

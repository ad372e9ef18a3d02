#include "io/formats/gamma.h"

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "io/formats/gamma_par.h"
#include "io/formats/headerless.h"
#include "io/refusals.h"
#include "io/text_file.h"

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

}  // namespace subpix::io

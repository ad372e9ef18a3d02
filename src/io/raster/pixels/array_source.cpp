#include "io/raster/pixels/array_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include <array>
#include "io/formats/headerless.h"
#include "io/raster/file_layout.h"
#include "io/raster/pixels/conversion.h"
#include "io/refusals.h"

namespace subpix::io {
namespace {

/// GDAL had no signed bytes before 3.7, so they are widened here.
GDALDataType stored_type(const Input& input) {
  const std::string& dtype = input.array->dtype;
  if (dtype == "int8") return GDT_Int16;
  if (dtype == "int64") return GDT_Int64;
  if (dtype == "uint64") return GDT_UInt64;
  if (const GDALDataType type = raw_type(dtype); type != GDT_Unknown) return type;
  throw InputError(fmt::format("{}: samples of type {} are not supported", input.name, dtype));
}

template <int kBytes>
void gather(const std::byte* from, Index step, Index count, std::byte* to) {
  for (Index k = 0; k < count; ++k) std::memcpy(to + k * kBytes, from + k * step, kBytes);
}

class ArrayBand final : public ImageSource {
 public:
  ArrayBand(const Input& input, int band, std::optional<double> no_data)
      : array_(input.array),
        first_(static_cast<const std::byte*>(array_->data) + (band - 1) * array_->band_bytes),
        stored_(stored_type(input)),
        signed_bytes_(array_->dtype == "int8"),
        info_{array_->size, *sample_type(stored_), as_stored(no_data, *sample_type(stored_))} {
    const Index bytes = sample_bytes(info_.type);
    const Index alignment = bytes / (is_complex(info_.type) ? 2 : 1);
    // The stride of an axis of length 1 may be anything.
    const Index row_bytes = info_.size.rows > 1 ? array_->row_bytes : info_.size.cols * bytes;
    if (!signed_bytes_ && stored_ == gdal_type(info_.type) && array_->byte_order == kNativeOrder &&
        (array_->col_bytes == bytes || info_.size.cols == 1) && row_bytes >= info_.size.cols * bytes &&
        (reinterpret_cast<std::uintptr_t>(first_) | row_bytes) % alignment == 0) {
      view_.emplace(first_, info_, row_bytes, array_->memory);
    } else if (array_->memory == Memory::device) {
      throw InputError(input.name + ": on a GPU, the samples of each row must be adjacent");
    }
  }

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  [[nodiscard]] const ImageView* view() const override { return view_ ? &*view_ : nullptr; }

  void read(const Rect& area, void* out, Index row_bytes) const override {
    if (view_) return view_->read(area, out, row_bytes);
    // Columns are taken together, so that the cache lines of a transposed array serve many rows.
    const Index width = std::abs(array_->col_bytes) > std::abs(array_->row_bytes) ? 64 : area.cols;
    std::vector<std::byte> run(width * GDALGetDataTypeSizeBytes(stored_));
    for (Index x = 0; x < area.cols; x += width) {
      for (Index y = 0; y < area.rows; ++y) {
        convert(first_ + (area.row + y) * array_->row_bytes + (area.col + x) * array_->col_bytes,
                std::min(width, area.cols - x), run.data(),
                static_cast<std::byte*>(out) + y * row_bytes + x * sample_bytes(info_.type));
      }
    }
  }

 private:
  void convert(const std::byte* from, Index count, std::byte* scratch, std::byte* to) const {
    const Index step = array_->col_bytes;
    if (signed_bytes_) {
      for (Index k = 0; k < count; ++k)
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers.
        reinterpret_cast<std::int16_t*>(to)[k] = std::to_integer<std::int8_t>(from[k * step]);
      return;
    }
    const int bytes = GDALGetDataTypeSizeBytes(stored_);
    std::byte* packed = stored_ == gdal_type(info_.type) ? to : scratch;
    constexpr std::array kGathers = {gather<1>, gather<2>, gather<4>, gather<8>, gather<16>};
    kGathers.at(std::countr_zero(static_cast<unsigned>(bytes)))(from, step, count, packed);
    to_native_order(packed, stored_, array_->byte_order, count, bytes);
    if (packed != to)
      GDALCopyWords64(packed, stored_, bytes, to, gdal_type(info_.type), sample_bytes(info_.type), count);
  }

  std::shared_ptr<const Array> array_;
  const std::byte* first_;
  GDALDataType stored_;
  bool signed_bytes_;
  ImageInfo info_;
  std::optional<ImageView> view_;
};

}  // namespace

std::unique_ptr<ImageSource> open_array(const Input& input, const OpenOptions& options) {
  const Array& array = *input.array;
  if (options.raw) throw InputError(input.name + ": an array has its own shape and sample type");
  if (array.size.area() <= 0 || array.bands.empty()) throw InputError(input.name + ": has no pixels");
  require_band(input.name, options.band, std::ssize(array.bands));
  const bool real = GDALDataTypeIsComplex(stored_type(input)) == 0;
  const auto find = [&](const char* colour) {
    const auto found = std::ranges::find(array.bands, colour, &BandLabel::colour);
    return real && found != array.bands.end() ? static_cast<int>(found - array.bands.begin()) + 1 : 0;
  };
  std::vector<int> numbers{find("Red"), find("Green"), find("Blue")};
  const std::optional<double> no_data = options.no_data || !options.masks ? options.no_data : array.no_data;
  const bool has_colour = std::ranges::count(numbers, 0) == 0;
  const bool grey = has_colour && options.band == 0;
  if (const auto own = std::ranges::find(numbers, options.band);
      has_colour && own != numbers.end() && options.whole_colours && no_data &&
      is_colour_level(*no_data, *sample_type(stored_type(input)))) {
    std::iter_swap(numbers.begin(), own);
  } else if (!grey) {
    numbers = {std::max(options.band, 1)};
  }
  const int alpha = options.masks && find("Alpha") != numbers.front() ? find("Alpha") : 0;
  if (numbers.size() == 1 && alpha == 0) return std::make_unique<ArrayBand>(input, numbers.front(), no_data);

  const auto open = [&](int number) { return std::make_unique<ArrayBand>(input, number, std::nullopt); };
  std::vector<std::unique_ptr<ImageSource>> bands(numbers.size());
  std::ranges::transform(numbers, bands.begin(), open);
  return combined(std::move(bands), alpha != 0 ? open(alpha) : nullptr, grey, no_data);
}

}  // namespace subpix::io

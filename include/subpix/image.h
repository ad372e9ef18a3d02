// How pixels reach a job: as an array in memory, or from a source that delivers any block on request.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "subpix/geometry.h"

namespace subpix {

/// Complex samples are interleaved: real, imaginary. All are in the machine's byte order.
enum class SampleType : std::uint8_t {
  uint8,
  uint16,
  int16,
  float32,
  float64,
  complex_int16,
  complex64,
  complex128
};

struct ComplexInt16 {
  std::int16_t real;
  std::int16_t imag;
};

[[nodiscard]] Index sample_bytes(SampleType type);
[[nodiscard]] bool is_complex(SampleType type);

template <class T>
constexpr SampleType sample_type_of() {
  if constexpr (std::is_same_v<T, std::uint8_t>)
    return SampleType::uint8;
  else if constexpr (std::is_same_v<T, std::uint16_t>)
    return SampleType::uint16;
  else if constexpr (std::is_same_v<T, std::int16_t>)
    return SampleType::int16;
  else if constexpr (std::is_same_v<T, float>)
    return SampleType::float32;
  else if constexpr (std::is_same_v<T, double>)
    return SampleType::float64;
  else if constexpr (std::is_same_v<T, ComplexInt16>)
    return SampleType::complex_int16;
  else if constexpr (std::is_same_v<T, std::complex<float>>)
    return SampleType::complex64;
  else {
    static_assert(std::is_same_v<T, std::complex<double>>, "not a sample type");
    return SampleType::complex128;
  }
}

struct ImageInfo {
  Size size;
  SampleType type = SampleType::float32;
  /// Samples equal to this are missing, as NaN and infinite ones always are. A complex sample is missing
  /// when its real part is this value and its imaginary part is zero or this value.
  std::optional<double> no_data;
};

class ImageView;

/// One band of an image of any size.
class ImageSource {
 public:
  virtual ~ImageSource() = default;

  [[nodiscard]] virtual const ImageInfo& info() const = 0;

  /// Copies `area`, which lies within the image, to host memory whose rows are `row_bytes` apart. Jobs
  /// call this from several threads at once.
  virtual void read(const Rect& area, void* out, Index row_bytes) const = 0;

  /// The pixels themselves if they are already in memory, which spares jobs the copy, or else null.
  [[nodiscard]] virtual const ImageView* view() const { return nullptr; }

  /// If set, the most rows that are quick to read in pieces side by side. A source that decodes whole rows
  /// can keep only so many.
  [[nodiscard]] virtual std::optional<Index> rows_at_once() const { return std::nullopt; }
};

enum class Memory : std::uint8_t { host, device };

/// An array that the caller owns. Work that fills a device array must be complete before a job reads it.
class ImageView final : public ImageSource {
 public:
  /// `row_bytes` is the distance between rows; 0 means that they are packed.
  ImageView(const void* data, const ImageInfo& info, Index row_bytes = 0, Memory memory = Memory::host);

  template <class T>
  ImageView(const T* data, Size size, Memory memory = Memory::host)
      : ImageView(data, ImageInfo{size, sample_type_of<T>(), std::nullopt}, 0, memory) {}

  [[nodiscard]] const ImageInfo& info() const override { return info_; }
  void read(const Rect& area, void* out, Index row_bytes) const override;
  [[nodiscard]] const ImageView* view() const override { return this; }

  [[nodiscard]] const void* at(Pixel pixel) const;
  [[nodiscard]] Index row_bytes() const { return row_bytes_; }
  [[nodiscard]] Memory memory() const { return memory_; }

 private:
  const void* data_;
  ImageInfo info_;
  Index row_bytes_;
  Memory memory_;
};

/// An array that the caller owns, and that a job fills.
class OutputView {
 public:
  OutputView(void* data, Size size, SampleType type, Index row_bytes = 0, Memory memory = Memory::host)
      : image_(data, {size, type, std::nullopt}, row_bytes, memory) {}

  template <class T>
  OutputView(T* data, Size size, Memory memory = Memory::host)
      : OutputView(data, size, sample_type_of<T>(), 0, memory) {}

  [[nodiscard]] const ImageView& image() const { return image_; }
  [[nodiscard]] void* at(Pixel pixel) const { return const_cast<void*>(image_.at(pixel)); }

 private:
  ImageView image_;
};

/// Receives one band of an image as it is computed.
class ImageSink {
 public:
  virtual ~ImageSink() = default;

  /// Takes whole rows, packed. Each row comes once, from the top down, and calls never overlap.
  virtual void write(Index first_row, Index rows, const void* samples) = 0;

  /// The rows that the sink already holds from an earlier run, or null if it has none. Writing begins below
  /// them.
  [[nodiscard]] virtual const ImageSource* kept() const { return nullptr; }
};

}  // namespace subpix

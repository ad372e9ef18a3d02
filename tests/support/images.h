// Images that own their pixels, in host or device memory.
#pragma once

#include <complex>
#include <memory>
#include <vector>

#include "subpix/image.h"
#include "subpix/interpolate.h"
#include "subpix/simulate.h"

namespace subpix::test {

using Complex64 = std::complex<float>;

/// Reads all of `source` into packed rows, on every thread.
void read_all(const ImageSource& source, void* out);

template <class T>
struct Image {
  Image() = default;
  explicit Image(Size shape, T value = {}) : size(shape), pixels(shape.area(), value) {}
  explicit Image(const ImageSource& source) : Image(source.info().size) { read_all(source, pixels.data()); }

  T& operator()(Index row, Index col) { return pixels[row * size.cols + col]; }
  const T& operator()(Index row, Index col) const { return pixels[row * size.cols + col]; }
  [[nodiscard]] ImageView view() const { return {pixels.data(), size}; }

  [[nodiscard]] Samples<T> samples() const { return {pixels.data(), size.rows, size.cols, size.cols}; }

  /// Calls change(pixel, row, col) on each pixel of `area`.
  template <class Change>
  void edit(const Rect& area, Change&& change) {
    for (Index row = area.row; row < area.end_row(); ++row) {
      for (Index col = area.col; col < area.end_col(); ++col) change((*this)(row, col), row, col);
    }
  }
  void fill(const Rect& area, T value) {
    edit(area, [&](T& pixel, Index /*row*/, Index /*col*/) { pixel = value; });
  }
  [[nodiscard]] Rect all() const { return {0, 0, size.rows, size.cols}; }

  Size size;
  std::vector<T> pixels;
};

template <class T>
struct Pair {
  explicit Pair(const Scene& scene) : reference(scene.reference()), secondary(scene.secondary()) {}
  explicit Pair(const SceneOptions& options) : Pair(Scene(options)) {}
  Pair(Image<T> first, Image<T> second) : reference(std::move(first)), secondary(std::move(second)) {}

  Image<T> reference;
  Image<T> secondary;
};

[[nodiscard]] bool has_gpu();

/// A copy of a host image in the first GPU's memory.
class DeviceCopy {
 public:
  explicit DeviceCopy(const ImageView& host);

  [[nodiscard]] ImageView view() const { return {data(), info_, 0, Memory::device}; }
  [[nodiscard]] void* data() const { return memory_.get(); }

 private:
  ImageInfo info_;
  std::shared_ptr<void> memory_;
};

/// Bytes that this process holds: on the heap, and on the first GPU if it has started.
[[nodiscard]] Index bytes_in_use();

}  // namespace subpix::test

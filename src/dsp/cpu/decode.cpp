#include "dsp/cpu/decode.h"

#include <algorithm>

#include "core/samples.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/cpu/decode.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace subpix::HWY_NAMESPACE {
namespace {

/// Decodes one row with a plain loop, which the compiler vectorises for each instruction set.
template <class Real>
void decode_row(SampleType type, const void* samples, Index count, Real no_data, Real* real, Real* imag) {
  with_sample_type(type, [=]<class T>(T /*type*/) HWY_ATTR {
    const T* HWY_RESTRICT in = static_cast<const T*>(samples);
    const Real missing = no_data;
    for (Index x = 0; x < count; ++x) {
      const auto value = decode(in[x], missing);
      if constexpr (kIsComplex<T>) {
        real[x] = value.real;
        imag[x] = value.imag;
      } else {
        real[x] = value;
      }
    }
  });
}

constexpr auto& to_float = decode_row<float>;
constexpr auto& to_double = decode_row<double>;

}  // namespace
}  // namespace subpix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace subpix::dsp::cpu {

template <class Real>
void decode_area(const ImageSource& source, const Rect& area, const Plane<Real>& real,
                 const Plane<Real>& imag, Buffer<std::uint8_t>& scratch) {
  // This many bytes are read at a time: few enough to be decoded while still in cache.
  constexpr Index kBandBytes = Index{256} << 10;

  const ImageInfo& info = source.info();
  const ImageView* view = source.view();
  const bool in_place = view != nullptr && view->memory() == Memory::host;
  const Index row_bytes = area.cols * sample_bytes(info.type);
  const Index band = std::clamp<Index>(kBandBytes / row_bytes, 1, area.rows);
  std::uint8_t* encoded = in_place ? nullptr : scratch.reserve(band * row_bytes);
  const Real no_data = no_data_of<Real>(info);
  for (Index top = area.row; top < area.end_row(); top += band) {
    const Rect part{top, area.col, std::min(band, area.end_row() - top), area.cols};
    if (!in_place) source.read(part, encoded, row_bytes);
    for (Index y = top; y < part.end_row(); ++y) {
      const void* samples = in_place ? view->at({y, area.col}) : encoded + (y - top) * row_bytes;
      Real* second = imag.data != nullptr ? imag.at(y, area.col) : nullptr;
      if constexpr (std::is_same_v<Real, float>) {
        SUBPIX_DISPATCH(to_float)(info.type, samples, area.cols, no_data, real.at(y, area.col), second);
      } else {
        SUBPIX_DISPATCH(to_double)(info.type, samples, area.cols, no_data, real.at(y, area.col), second);
      }
    }
  }
}

template void decode_area(const ImageSource&, const Rect&, const Plane<float>&, const Plane<float>&,
                          Buffer<std::uint8_t>&);
template void decode_area(const ImageSource&, const Rect&, const Plane<double>&, const Plane<double>&,
                          Buffer<std::uint8_t>&);

}  // namespace subpix::dsp::cpu
#endif

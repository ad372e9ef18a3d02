#include "dsp/cuda/cufft.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <string>

#include "subpix/error.h"

namespace subpix::dsp::cuda {
namespace {

std::string library_name() {
  return fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR);
}

void* library() {
  static void* const handle = dlopen(library_name().c_str(), RTLD_LAZY | RTLD_LOCAL);
  return handle;
}

template <class Function>
Function* find(const char* name) {
  void* symbol = library() != nullptr ? dlsym(library(), name) : nullptr;
  if (symbol == nullptr)
    throw Error(fmt::format("FFTs on the GPU need {}, which is not installed", library_name()));
  return reinterpret_cast<Function*>(symbol);
}

#define SUBPIX_CUFFT(name) find<decltype(name)>(#name)

void check(cufftResult result) {
  if (result == CUFFT_ALLOC_FAILED) throw Error("the GPU has too little memory for an FFT");
  if (result != CUFFT_SUCCESS)
    throw Error(fmt::format("cuFFT failed with code {}", static_cast<int>(result)));
}

cufftHandle make_plan(Size size, cufftType type, Index batch) {
  std::array<int, 2> lengths{static_cast<int>(size.rows), static_cast<int>(size.cols)};
  cufftHandle plan = 0;
  check(SUBPIX_CUFFT(cufftPlanMany)(&plan, 2, lengths.data(), nullptr, 1, 0, nullptr, 1, 0, type,
                                    static_cast<int>(batch)));
  return plan;
}

void destroy(cufftHandle plan) noexcept {
  // The library is loaded, or there would be no plan.
  reinterpret_cast<decltype(&cufftDestroy)>(dlsym(library(), "cufftDestroy"))(plan);
}

}  // namespace

bool cufft_available() {
  return library() != nullptr;
}

ComplexFft::ComplexFft(Size size, Index batch, bool in_double)
    : in_double_(in_double), plan_(make_plan(size, in_double ? CUFFT_Z2Z : CUFFT_C2C, batch)) {}

ComplexFft::~ComplexFft() {
  destroy(plan_);
}

void ComplexFft::run(void* samples, int direction) const {
  auto* const wide = static_cast<double2*>(samples);
  auto* const narrow = static_cast<float2*>(samples);
  check(in_double_ ? SUBPIX_CUFFT(cufftExecZ2Z)(plan_, wide, wide, direction)
                   : SUBPIX_CUFFT(cufftExecC2C)(plan_, narrow, narrow, direction));
}

RealFft::RealFft(Direction direction, Size size, Index batch, cudaStream_t stream, bool in_double)
    : direction_(direction),
      plan_(make_plan(size,
                      direction == Direction::forward ? (in_double ? CUFFT_D2Z : CUFFT_R2C)
                                                      : (in_double ? CUFFT_Z2D : CUFFT_C2R),
                      batch)) {
  SUBPIX_CUFFT(cufftSetStream)(plan_, stream);  // This fails only for a plan that does not exist.
}

RealFft::~RealFft() {
  destroy(plan_);
}

void RealFft::run(float* samples, float2* spectra) const {
  static auto* const forward = SUBPIX_CUFFT(cufftExecR2C);
  static auto* const inverse = SUBPIX_CUFFT(cufftExecC2R);
  check(direction_ == Direction::forward ? forward(plan_, samples, spectra)
                                         : inverse(plan_, spectra, samples));
}

void RealFft::run(double* samples, double2* spectra) const {
  check(direction_ == Direction::forward ? SUBPIX_CUFFT(cufftExecD2Z)(plan_, samples, spectra)
                                         : SUBPIX_CUFFT(cufftExecZ2D)(plan_, spectra, samples));
}

}  // namespace subpix::dsp::cuda

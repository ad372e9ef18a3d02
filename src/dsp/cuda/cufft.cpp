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

}  // namespace

bool cufft_available() {
  return library() != nullptr;
}

RealFft::RealFft(Direction direction, Size size, Index batch, cudaStream_t stream) : direction_(direction) {
  std::array<int, 2> lengths{static_cast<int>(size.rows), static_cast<int>(size.cols)};
  check(SUBPIX_CUFFT(cufftPlanMany)(&plan_, 2, lengths.data(), nullptr, 1, 0, nullptr, 1, 0,
                                    direction == Direction::forward ? CUFFT_R2C : CUFFT_C2R,
                                    static_cast<int>(batch)));
  SUBPIX_CUFFT(cufftSetStream)(plan_, stream);  // fails only for a plan that does not exist
}

RealFft::~RealFft() {
  // The library is loaded, or the constructor would have thrown.
  reinterpret_cast<decltype(&cufftDestroy)>(dlsym(library(), "cufftDestroy"))(plan_);
}

void RealFft::run(float* samples, float2* spectra) const {
  static auto* const forward = SUBPIX_CUFFT(cufftExecR2C);
  static auto* const inverse = SUBPIX_CUFFT(cufftExecC2R);
  check(direction_ == Direction::forward ? forward(plan_, samples, spectra)
                                         : inverse(plan_, spectra, samples));
}

}  // namespace subpix::dsp::cuda

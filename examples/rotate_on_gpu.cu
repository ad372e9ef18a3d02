// Calls subpix's interpolator from a CUDA kernel of our own, to turn a complex image about its centre.
#include <subpix/kernel.h>
#include <thrust/complex.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <cstdio>

using Sample = thrust::complex<float>;

constexpr int kSide = 256;
constexpr double kCentre = (kSide - 1) / 2.0;
constexpr double kAngle = 0.2;

__host__ __device__ subpix::Point source_of(int row, int col) {
  const double y = row - kCentre;
  const double x = col - kCentre;
  return {kCentre + y * cos(kAngle) - x * sin(kAngle), kCentre + y * sin(kAngle) + x * cos(kAngle)};
}

__global__ void rotate(subpix::Samples<Sample> image, subpix::Piecewise<float> kernel, Sample* out) {
  const subpix::Point at = source_of(blockIdx.x, threadIdx.x);
  out[blockIdx.x * kSide + threadIdx.x] = subpix::interpolate(image, kernel, at.row, at.col);
}

Sample scene(double row, double col) {
  return thrust::polar(1.0, 1.1 * row - 0.7 * col);
}

int main() {
  if (const subpix::Gpus gpus = subpix::list_gpus(); gpus.found.empty()) {
    std::printf("There is no GPU: %s\n", gpus.why_none.c_str());
    return 1;
  }
  thrust::host_vector<Sample> pixels(kSide * kSide);
  for (int k = 0; k < kSide * kSide; ++k) pixels[k] = scene(k / kSide, k % kSide);
  const thrust::device_vector<Sample> image = pixels;
  thrust::device_vector<Sample> turned(pixels.size());

  // Designed on the host; its view then points at a copy of the coefficients.
  const subpix::Kernel kernel({}, 0.5);
  const thrust::device_vector<float> coefficients(kernel.coefficients<float>().begin(),
                                                  kernel.coefficients<float>().end());
  subpix::Piecewise<float> view = kernel.view<float>();
  view.coefficients = coefficients.data().get();

  rotate<<<kSide, kSide>>>({image.data().get(), kSide, kSide, kSide}, view, turned.data().get());

  const subpix::Point at = source_of(100, 150);
  const float error = abs(Sample(turned[100 * kSide + 150]) - scene(at.row, at.col));
  std::printf("Pixel (100, 150) is off by %.4f.\n", error);
  return error < 0.005F ? 0 : 1;
}

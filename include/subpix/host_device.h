// Marks arithmetic that is written once for the host and for CUDA devices.
#pragma once

#ifdef __CUDACC__
#define SUBPIX_HD __host__ __device__ __forceinline__
#else
#define SUBPIX_HD inline
#endif

#ifdef __CUDA_ARCH__
#define SUBPIX_UNROLL _Pragma("unroll")
#else
#define SUBPIX_UNROLL
#endif

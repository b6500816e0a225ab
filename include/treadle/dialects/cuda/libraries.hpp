// The handles of NVIDIA's host libraries, so that a file may declare the host code that calls them.
#pragma once

// Files count on those libraries to bring these.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

using cublasHandle_t = struct cublasContext*;
using cublasLtHandle_t = struct cublasLtContext*;
enum cublasStatus_t { CUBLAS_STATUS_SUCCESS };
enum cublasComputeType_t { CUBLAS_COMPUTE_32F };
using cusparseHandle_t = struct cusparseContext*;
enum cusparseStatus_t { CUSPARSE_STATUS_SUCCESS };
using curandGenerator_t = struct curandGenerator_st*;
enum curandStatus_t { CURAND_STATUS_SUCCESS };
using cufftHandle = int;
using cufftReal = float;
using cufftComplex = float2;
using cufftDoubleComplex = double2;
enum cufftResult { CUFFT_SUCCESS };

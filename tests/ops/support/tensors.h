#pragma once

// Inputs for tests. Random ones come from a generator that each test starts anew, so a test sees the same alone.

#include <cstdint>
#include <limits>
#include <vector>

#include "test_utils/host_tensor.h"

namespace Mki::Test {

inline constexpr TensorDType kF32 = TENSOR_DTYPE_FLOAT;
inline constexpr TensorDType kF16 = TENSOR_DTYPE_FLOAT16;
inline constexpr TensorDType kBF16 = TENSOR_DTYPE_BF16;
inline constexpr TensorDType kF64 = TENSOR_DTYPE_DOUBLE;
inline constexpr TensorDType kI8 = TENSOR_DTYPE_INT8;
inline constexpr TensorDType kU8 = TENSOR_DTYPE_UINT8;
inline constexpr TensorDType kI16 = TENSOR_DTYPE_INT16;
inline constexpr TensorDType kI32 = TENSOR_DTYPE_INT32;
inline constexpr TensorDType kI64 = TENSOR_DTYPE_INT64;
inline constexpr TensorDType kBool = TENSOR_DTYPE_BOOL;
inline constexpr DtypeSet kOneOfEachWidth = {kU8, kF16, kF32, kI64};

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr int64_t kLeastInt64 = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kMaxInt64 = std::numeric_limits<int64_t>::max();

/// Below, at and above the lengths of vectors and of unrolled loops over them.
inline constexpr int64_t kAwkwardExtents[] = {1, 2, 3, 5, 8, 15, 16, 17, 33, 63, 64, 129, 263};

std::vector<TensorDType> Each(DtypeSet dtypes);
TensorDesc Desc(TensorDType dtype, const Dims &dims, const Dims &strides = {});

void RestartRandomNumbers();
/// Both ends are included.
int64_t RandomInteger(int64_t low, int64_t high);
/// The axes in any order, with gaps here and there. No two elements share memory.
Dims RandomStrides(const Dims &dims);
Dims ColumnMajor(const Dims &dims);

/// Uniform numbers, which are whole unless the dtype is a float.
HostTensor Uniform(const TensorDesc &desc, double low, double high);
HostTensor WholeNumbers(const TensorDesc &desc, int64_t low, int64_t high);
/// Any bit pattern that is a value of the dtype, and so numbers of every magnitude.
HostTensor RandomBits(const TensorDesc &desc);
/// Where functions and conversions have their edges: zeros, subnormals, ties, limits, infinities and NaN. Rank 1.
HostTensor SpecialValues(TensorDType dtype);
/// All 65,536 bit patterns of a 16-bit dtype.
HostTensor EveryValue(TensorDType dtype);
/// The values in row-major order, or a single one everywhere.
HostTensor Values(TensorDType dtype, const Dims &dims, const std::vector<double> &values);
HostTensor Int64s(const Dims &dims, const std::vector<int64_t> &values);
/// Changes one element of the storage.
void Set(const HostTensor &tensor, int64_t position, double value);

/// Another view of the same storage.
HostTensor View(HostTensor tensor, const Dims &dims, const Dims &strides = {});
/// The same elements in new storage, `offset` elements past an aligned address. The gaps hold NaN or −1.
HostTensor Relaid(const Tensor &tensor, const Dims &strides, int64_t offset = 0);
/// In row-major order.
std::vector<double> ValuesOf(const Tensor &tensor);

} // namespace Mki::Test

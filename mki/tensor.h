#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <utility>

#include "mki/dtype.h"
#include "mki/export.h"
#include "mki/formats/format_info.h"
#include "mki/status.h"
#include "mki/utils/SVector/SVector.h"

namespace Mki {

inline constexpr size_t kMaxRank = 8;

/// Extents, strides or axes.
using Dims = SVector<int64_t>;

/// Where the numbers of a packed format lie, and the version of that arrangement. PackWeight chooses it for the call's
/// target. A layout that changes gets a new value, so a weight of another device or version is refused, not misread.
enum class WeightLayout : uint8_t {
    PANELS_V1, ///< Panels of 16 rows: every format on a CPU, and the quantised ones on a GPU.
    ROWS_V1,   ///< Padded rows, which cuBLASLt can read: floats on a GPU.
};

/// As `panels, version 1`.
MKI_API std::string ToString(WeightLayout layout);

/// What planning knows about a tensor. A default descriptor stands for an absent optional tensor.
struct MKI_API TensorDesc {
    TensorDType dtype = TENSOR_DTYPE_UNDEFINED;
    TensorFormat format = TENSOR_FORMAT_ND;
    Dims dims = {};
    Dims strides = {};        ///< In elements, and never negative. Empty means row-major with no gaps.
    int32_t groupSize = 0;    ///< How many neighbours in a row of a quantised format share a scale. Otherwise 0.
    WeightLayout layout = {}; ///< Only a packed format sets it.

    /// Refuses an unknown dtype, a rank past `kMaxRank`, negative extents or strides, and sizes that overflow.
    /// The other members expect a descriptor that passed.
    Status Validate() const;

    bool IsPresent() const { return dtype != TENSOR_DTYPE_UNDEFINED; }
    bool IsPacked() const { return format != TENSOR_FORMAT_ND; }
    bool IsQuantised() const { return InfoOf(format).encoding.codeBits != 0; }
    size_t Rank() const { return dims.size(); }
    int64_t Numel() const;
    /// `strides`, or the row-major ones where that is empty.
    Dims Strides() const;
    bool IsContiguous() const;
    /// The storage from the first element to the end of the last, or all that a packed format takes.
    size_t ByteSize() const;

    /// The bytes from the first element to slice `index` of an axis. A packed tensor can be sliced only by expert.
    int64_t ByteOffset(size_t axis, int64_t index) const;

    friend bool operator==(const TensorDesc &, const TensorDesc &) = default;
};

/// As `float32[2, 3]`, with the strides or the packing if it has any.
MKI_API std::string ToString(const TensorDesc &desc);

/// A view of memory that the caller owns, on the device of the call's `Target`.
struct MKI_API Tensor {
    TensorDesc desc = {};
    void *data = nullptr; ///< The first element.
    size_t dataSize = 0;  ///< The bytes that may be touched from `data` on. A launch checks that they suffice.

    int64_t Numel() const { return desc.Numel(); }

    // Views of the same memory, named as in PyTorch. Like `at`, they throw `std::out_of_range` for an axis or a slice
    // that does not exist. A packed weight can be cut only between its experts.

    /// `count` slices of an axis, from `start` on.
    Tensor Narrow(size_t axis, int64_t start, int64_t count) const;
    /// One slice, without that axis.
    Tensor Select(size_t axis, int64_t index) const;
    Tensor Transpose(size_t first, size_t second) const;
};

/// Views a vector, array or span as a tensor. Kernels never write to inputs, so those may be const.
template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range>
Tensor ViewOf(Range &&elements, Dims dims, Dims strides = {})
{
    using T = std::ranges::range_value_t<Range>;
    return {{DtypeOf<T>(), TENSOR_FORMAT_ND, std::move(dims), std::move(strides)},
            const_cast<T *>(std::ranges::data(elements)),
            std::ranges::size(elements) * sizeof(T)};
}

} // namespace Mki

#pragma once

#include <cstdint>

#include "kernels/common/launch_shape.h"
#include "kernels/common/layout.h"
#include "mki/data_error.h"
#include "mki/kernel_table.h"

namespace AsdOps {

/// The values that an int32 or int64 tensor may hold: `count` numbers from `low` on, wrapping round.
struct ValueCheck {
    FlatView view = {};
    int64_t elements = 0;
    bool isInt64 = false;
    int64_t low = 0;
    int64_t count = 0; ///< Unsigned: −1 is all numbers but one.
    LaunchShape launch = {};

    /// Makes the check of indices into `extent` slices.
    static ValueCheck OfIndices(const Mki::TensorDesc &desc, int64_t extent, bool wrapNegative,
                                const Mki::Target &target);
    static ValueCheck OfDivisors(const Mki::TensorDesc &desc, const Mki::Target &target);

    MKI_HOST_DEVICE bool Allows(int64_t value) const
    {
        return static_cast<uint64_t>(value) - static_cast<uint64_t>(low) < static_cast<uint64_t>(count);
    }
    MKI_HOST_DEVICE int64_t ReadAt(const void *data, int64_t offset) const
    {
        return isInt64 ? static_cast<const int64_t *>(data)[offset] : static_cast<const int32_t *>(data)[offset];
    }
    MKI_HOST_DEVICE int64_t Read(const void *data, int64_t position) const
    {
        return ReadAt(data, view.Offset(position));
    }
    /// The message gets the position as `{0}`, the value as `{1}`, and the range as `{2}` and `{3}`.
    MKI_HOST_DEVICE Mki::DataError Error(const Mki::DataErrorKind *kind, int64_t position, int64_t value) const
    {
        return {kind, {position, value, low, low + count - 1}};
    }
};
MKI_FIELDS(ValueCheck, view, elements, isInt64, low, count, launch);

/// Returns the first value that is not allowed, as an error of that kind.
Mki::Status CheckValuesOnCpu(const ValueCheck &check, const void *data, const Mki::DataErrorKind &kind);
/// Queues a kernel that leaves one such value in the stream's error record.
Mki::Status CheckValuesOnCuda(const Mki::KernelArgs &args, const ValueCheck &check, const void *data,
                              const Mki::DataErrorKind &kind);

} // namespace AsdOps

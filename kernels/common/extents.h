#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/common/hardware.h"
#include "mki/export.h"
#include "mki/tensor.h"
#include "mki/utils/host_device.h"

namespace AsdOps {

/// One number for each axis. Unlike `Dims` it is plain bytes, so a tiling can hold it and a GPU can read it.
/// Entries past the size read as 0.
// NOLINTBEGIN(readability-identifier-naming): spelled like the standard containers
class MKI_API Extents {
public:
    Extents() = default;
    explicit Extents(std::span<const int64_t> values)
    {
        for (const int64_t value : values) {
            push_back(value);
        }
    }

    MKI_HOST_DEVICE size_t size() const { return size_; }
    MKI_HOST_DEVICE bool empty() const { return size_ == 0; }
    MKI_HOST_DEVICE int64_t operator[](size_t axis) const { return values_[axis]; }
    MKI_HOST_DEVICE int64_t back() const { return values_[size_ - 1]; }
    int64_t &operator[](size_t axis) { return values_[axis]; }
    const int64_t *begin() const { return values_; }
    const int64_t *end() const { return values_ + size_; }
    void push_back(int64_t value) { values_[size_++] = value; }

    friend bool operator==(const Extents &, const Extents &) = default;

private:
    int64_t values_[Mki::kMaxRank] = {};
    size_t size_ = 0;
};
// NOLINTEND(readability-identifier-naming)

MKI_HOST_DEVICE constexpr int64_t CeilDiv(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
MKI_HOST_DEVICE constexpr int64_t RoundUp(int64_t value, int64_t multiple)
{
    return CeilDiv(value, multiple) * multiple;
}

} // namespace AsdOps

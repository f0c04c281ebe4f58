#include "mki/internal/overlap.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

namespace Mki {
namespace {

struct Axis {
    int64_t stride;
    int64_t last; // the highest index

    friend bool operator==(const Axis &, const Axis &) = default;
};

// Room for two views and the bytes of an element.
using Axes = SVector<Axis, 2 * kMaxRank + 1>;

// The axes longer than 1, with their strides in bytes.
Axes MovingAxes(const TensorDesc &desc)
{
    if (desc.IsPacked()) {
        return {{ElementSize(desc.dtype), static_cast<int64_t>(desc.ByteSize()) / ElementSize(desc.dtype) - 1}};
    }
    const Dims strides = desc.Strides();
    Axes axes;
    for (size_t axis = 0; axis < desc.Rank(); ++axis) {
        if (desc.dims[axis] > 1) {
            axes.push_back({strides[axis] * ElementSize(desc.dtype), desc.dims[axis] - 1});
        }
    }
    return axes;
}

// Searches for indices within their axes whose offsets add up to a given distance. Going from the widest stride down,
// the reach and the common divisor of the remaining axes leave one or two candidates for any ordinary view.
class OffsetSearch {
public:
    explicit OffsetSearch(Axes axes)
    {
        std::ranges::sort(axes, std::greater(), &Axis::stride);
        for (const Axis &axis : axes) {
            if (!axes_.empty() && axes_.back().stride == axis.stride) {
                axes_.back().last += axis.last;
            } else if (axis.stride != 0) {
                axes_.push_back(axis);
            }
        }
        for (size_t i = axes_.size(); i-- > 0;) {
            reach_[i] = reach_[i + 1] + axes_[i].stride * axes_[i].last;
            divisor_[i] = std::gcd(divisor_[i + 1], axes_[i].stride);
        }
    }

    bool MayReach(int64_t distance, size_t level = 0) // NOLINT(misc-no-recursion): one level per axis
    {
        if (distance == 0 || --budget_ < 0) {
            return true;
        }
        if (distance < 0 || distance > reach_[level] || distance % divisor_[level] != 0) {
            return false;
        }
        const Axis &axis = axes_[level];
        for (int64_t index = std::min(axis.last, distance / axis.stride);
             index >= 0 && distance - index * axis.stride <= reach_[level + 1]; --index) {
            if (MayReach(distance - index * axis.stride, level + 1)) {
                return true;
            }
        }
        return false;
    }

private:
    Axes axes_;
    int64_t reach_[2 * kMaxRank + 2] = {};
    int64_t divisor_[2 * kMaxRank + 2] = {};
    int64_t budget_ = int64_t{1} << 20;
};

} // namespace

bool IsSameView(const Tensor &a, const Tensor &b)
{
    return a.data == b.data &&
           (a.desc == b.desc || (ElementSize(a.desc.dtype) == ElementSize(b.desc.dtype) && a.Numel() == b.Numel() &&
                                 MovingAxes(a.desc) == MovingAxes(b.desc)));
}

bool MayOverlap(const Tensor &a, const Tensor &b)
{
    if (a.Numel() == 0 || b.Numel() == 0) {
        return false;
    }
    // Counting b backwards from its last byte turns the difference of two offsets into a sum.
    Axes axes = MovingAxes(a.desc);
    for (const Axis &axis : MovingAxes(b.desc)) {
        axes.push_back(axis);
    }
    axes.push_back({1, ElementSize(a.desc.dtype) + ElementSize(b.desc.dtype) - 2});
    const uintptr_t lastOfB = reinterpret_cast<uintptr_t>(b.data) + b.desc.ByteSize() - 1;
    return OffsetSearch(axes).MayReach(static_cast<int64_t>(lastOfB - reinterpret_cast<uintptr_t>(a.data)));
}

bool MayOverlapItself(const TensorDesc &desc)
{
    if (desc.IsContiguous()) {
        return false;
    }
    // A view overlaps itself if a step of 1 or more along one axis can be cancelled by steps, in either direction,
    // along axes with smaller strides.
    Axes axes = MovingAxes(desc);
    std::ranges::sort(axes, {}, &Axis::stride);
    Axes narrower;
    int64_t reach = 0;
    for (const Axis &axis : axes) {
        if (axis.stride <= reach) {
            Axes steps = narrower;
            steps.push_back({axis.stride, axis.last - 1});
            if (OffsetSearch(steps).MayReach(reach - axis.stride)) {
                return true;
            }
        }
        narrower.push_back({axis.stride, 2 * axis.last});
        reach += axis.stride * axis.last;
    }
    return false;
}

Status ForEachMeeting(size_t count, FunctionRef<ByteRange(size_t)> first, FunctionRef<ByteRange(size_t)> second,
                      FunctionRef<Status(size_t, size_t)> check)
{
    struct Entry {
        uintptr_t begin;
        uintptr_t reach; // the furthest end of this range and of those that begin before it
        size_t index;
    };
    std::array<Entry, 1024> room; // ranges are sorted in batches of this size, which fits the stack
    for (size_t next = 0; next < count;) {
        size_t taken = 0;
        for (; next < count && taken < room.size(); ++next) {
            if (const ByteRange range = first(next); range.begin != range.end) {
                room[taken++] = {range.begin, range.end, next};
            }
        }
        const std::span sorted(room.data(), taken);
        std::ranges::sort(sorted, {}, &Entry::begin);
        for (size_t i = 1; i < taken; ++i) {
            sorted[i].reach = std::max(sorted[i].reach, sorted[i - 1].reach);
        }
        for (size_t j = 0; j < count && taken != 0; ++j) {
            const ByteRange range = second(j);
            if (range.begin == range.end || range.end <= sorted.front().begin || range.begin >= sorted.back().reach) {
                continue;
            }
            auto entry = std::ranges::upper_bound(sorted, range.begin, {}, &Entry::reach);
            for (; entry != sorted.end() && entry->begin < range.end; ++entry) {
                MKI_RETURN_IF_ERROR(first(entry->index).end > range.begin ? check(entry->index, j) : Status());
            }
        }
    }
    return {};
}

} // namespace Mki

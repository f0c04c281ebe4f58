#include <hwy/cache_control.h>

#include <atomic>

#include "kernels/shared/lookup/lookup.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/lookup/cpu/lookup_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Lookup::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

using enum LookupCall::Operand;

// Like `GatherStrided` below, it gathers one block of the layout and says whether all its indices were allowed.
bool GatherRuns(const Mki::KernelArgs &args, const Offsets &given, int64_t rows, int64_t columns)
{
    // Copies, which the stores cannot change.
    const LookupTiling tiling = args.Tiling<LookupTiling>();
    const Offsets first = given;
    const Layout &layout = tiling.layout;
    const int64_t bytes = columns * tiling.width;
    const int64_t yStride = layout.RowStride(Y);
    const int64_t xStride = layout.RowStride(X);
    const int64_t indexStride = layout.RowStride(INDICES);
    const std::byte *x = args.In(kSourceInput);
    const std::byte *indices = args.In(kIndicesInput);
    std::byte *y = args.Out(0);
    const auto runOf = [&](int64_t row) -> const std::byte * {
        const int64_t index = tiling.indices.ReadAt(indices, first[INDICES] + row * indexStride);
        return tiling.indices.Allows(index) ? x + (first[X] + row * xStride + tiling.SliceOffset(index)) * tiling.width
                                            : nullptr;
    };

    bool isAllowed = true;
    const std::byte *next = runOf(0);
    for (int64_t row = 0; row < rows; ++row) {
        const std::byte *from = std::exchange(next, row + 1 < rows ? runOf(row + 1) : nullptr);
        std::byte *to = y + (first[Y] + row * yStride) * tiling.width;
        if (next != nullptr) {
            hwy::Prefetch(next); // no hardware prefetcher can guess it
        }
        if (from != nullptr) {
            CopyBytes(to, from, bytes, tiling.nonTemporalStores);
        } else {
            ZeroBytes(to, bytes, false);
            isAllowed = false;
        }
    }
    return isAllowed;
}

} // namespace
} // namespace AsdOps::Lookup::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::Lookup {
using namespace Mki;
using enum LookupCall::Operand;
namespace {

HWY_EXPORT(GatherRuns);

// `IsPlain` rows have neighbouring indices and results, and all of them index one line of x. The fewer instructions an
// element takes, the more of its cache misses overlap.
template <class T, class Index, bool IsPlain>
bool GatherStrided(const KernelArgs &args, const Offsets &first, int64_t rows, int64_t columns)
{
    const LookupTiling tiling = args.Tiling<LookupTiling>(); // a copy, which the stores cannot change
    const Layout &layout = tiling.layout;
    const int64_t yStride = IsPlain ? 1 : layout.ColumnStride(Y);
    const int64_t xStride = IsPlain ? 0 : layout.ColumnStride(X);
    const int64_t indexStride = IsPlain ? 1 : layout.ColumnStride(INDICES);
    bool isAllowed = true;
    for (int64_t row = 0; row < rows; ++row) {
        T *y = args.Out<T>(0) + first[Y] + row * layout.RowStride(Y);
        const T *x = args.In<T>(kSourceInput);
        const Index *indices = args.In<Index>(kIndicesInput) + first[INDICES] + row * layout.RowStride(INDICES);
        const int64_t start = first[X] + row * layout.RowStride(X);
        for (int64_t column = 0; column < columns; ++column) {
            const int64_t index = indices[column * indexStride];
            T value = 0;
            if (IsPlain && static_cast<uint64_t>(index) < static_cast<uint64_t>(tiling.extent)) [[likely]] {
                value = x[start + index * tiling.axisStride];
            } else if (tiling.indices.Allows(index)) [[likely]] {
                value = x[start + column * xStride + tiling.SliceOffset(index)];
            } else {
                isAllowed = false;
            }
            y[column * yStride] = value;
        }
    }
    return isAllowed;
}

using GatherBlock = bool (*)(const KernelArgs &, const Offsets &, int64_t, int64_t);

Status Gather(const KernelArgs &args, GatherBlock gather, const DataErrorKind &badIndex)
{
    const auto &tiling = args.Tiling<LookupTiling>();
    // With an empty y no block looks at the indices.
    std::atomic<bool> needsCheck = tiling.split.items == 0;
    ForEachRange(args, tiling.split, [&](int64_t begin, int64_t end) {
        ForEachBlock(tiling.layout, begin, end, [&](const Offsets &first, int64_t rows, int64_t columns) {
            if (!gather(args, first, rows, columns)) {
                needsCheck = true;
            }
        });
        if (tiling.nonTemporalStores) {
            hwy::FlushStream();
        }
    });
    // Checking the indices again in order reports the same error with any number of threads.
    return needsCheck ? CheckValuesOnCpu(tiling.indices, args.In(kIndicesInput), badIndex) : Status();
}

} // namespace

Status LookUpRunsOnCpu(const KernelArgs &args, const DataErrorKind &badIndex)
{
    return Gather(args, HWY_DYNAMIC_POINTER(GatherRuns), badIndex);
}

Status LookUpStridedOnCpu(const KernelArgs &args, const DataErrorKind &badIndex)
{
    const auto &tiling = args.Tiling<LookupTiling>();
    const Layout &layout = tiling.layout;
    const bool isPlain =
        layout.ColumnStride(Y) == 1 && layout.ColumnStride(X) == 0 && layout.ColumnStride(INDICES) == 1;
    const GatherBlock gather = VisitWidth(tiling.width, [&]<class T>() -> GatherBlock {
        if (isPlain) {
            return tiling.indices.isInt64 ? GatherStrided<T, int64_t, true> : GatherStrided<T, int32_t, true>;
        }
        return tiling.indices.isInt64 ? GatherStrided<T, int64_t, false> : GatherStrided<T, int32_t, false>;
    });
    return Gather(args, gather, badIndex);
}

} // namespace AsdOps::Lookup
#endif

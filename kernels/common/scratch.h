#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/common/hardware.h"
#include "mki/export.h"
#include "mki/kernel_table.h"

namespace AsdOps {

/// Room to leave after a task's scratch, if it passes over that again and again. The hardware prefetcher reads on to
/// the end of the page, and would each time take the next task's cache lines from its core.
inline constexpr int64_t kTaskGapBytes = 4096;

/// Divides a kernel's scratch into parts that each start on a cache line. A tiling function adds the parts, keeps their
/// offsets in its tiling, and declares the total. The kernel finds them with `ScratchPart`.
class MKI_API ScratchLayout {
public:
    /// Returns the offset of a new part for `items` things of `bytesPerItem`.
    int64_t Add(int64_t items, int64_t bytesPerItem);
    /// It is RESOURCE_EXHAUSTED if the size has overflowed.
    Mki::Status Declare(Mki::KernelInfo &info) const;

private:
    int64_t bytes_ = 0;
    bool overflows_ = false;
};

/// The part to which `ScratchLayout::Add` gave that offset.
template <class T = std::byte> T *ScratchPart(const Mki::KernelArgs &args, int64_t offset = 0)
{
    const auto toLine = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(args.run.scratch.data()) % kCacheLineBytes);
    return args.run.scratch.empty() ? nullptr : args.Scratch<T>(toLine + offset);
}

/// Declares scratch that is one array, which the kernel finds with `KernelArgs::Scratch`.
MKI_API Mki::Status DeclareScratch(Mki::KernelInfo &info, int64_t items, int64_t bytesPerItem);

} // namespace AsdOps

#pragma once

// Copies between a whole tensor and the parts that it is cut into along one axis. Either the inputs are the parts and
// the output is the whole, or the other way round.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/common/plan_state.h"
#include "kernels/shared/copy/strided_copy.h"

namespace AsdOps::Copy {

/// No struct could hold any number of parts, so their own tilings are the plan's state.
struct PartsTiling {
    int64_t axis = 0;
    /// A CPU's items are bands. A band is the same share of every part, and so a piece of the whole that stays in the
    /// cache while the parts take their turns on it.
    WorkSplit split = {};
    bool nonTemporalStores = false;
};
MKI_FIELDS(PartsTiling, axis, split, nonTemporalStores);

/// Takes the axis as the parameter has it.
Mki::Status TileParts(const Mki::LaunchParam &launch, int64_t axis, Mki::KernelInfo &info);
Mki::Status TileEachPart(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

/// Returns what `TileEachPart` planned.
inline std::span<const CopyTiling> PartsOf(const Mki::KernelArgs &args)
{
    return PlanState<std::vector<CopyTiling>>::Of(args.info);
}
inline std::byte *DestinationOfPart(const Mki::KernelArgs &args, size_t part)
{
    return args.Out(std::min(part, args.launch.GetOutTensorCount() - 1));
}
inline const std::byte *SourceOfPart(const Mki::KernelArgs &args, size_t part)
{
    return args.In(std::min(part, args.launch.GetInTensorCount() - 1));
}

Mki::Status CopyPartsOnCpu(const Mki::KernelArgs &args);
Mki::Status CopyPartsOnCuda(const Mki::KernelArgs &args);

/// Returns the only kernel entry of an operation whose parameter `Param` has the `axis`.
template <class Param> Mki::KernelRow PartsKernel(const char *name)
{
    constexpr auto kTile = [](const Mki::LaunchParam &launch, Mki::KernelInfo &info) {
        return TileParts(launch, launch.GetParam<Param>().axis, info);
    };
    static constexpr Mki::KernelFamily kFamily =
        Mki::Family<PartsTiling>("parts", nullptr, kTile, {kCopyPromises, Mki::Promise::STRIDED}, TileEachPart);
    return {name, &kFamily, {}, CopyPartsOnCpu, MKI_CUDA_KERNEL(CopyPartsOnCuda)};
}

} // namespace AsdOps::Copy

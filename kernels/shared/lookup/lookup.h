#pragma once

// Operations in which an index chooses where along one axis of input 0 each output element comes from. Input 1 has
// the indices. The operations differ only in which elements share an index.

#include <string_view>
#include <vector>

#include "kernels/common/packet_walk.h"
#include "kernels/common/value_check.h"
#include "kernels/common/work_split.h"

namespace AsdOps::Lookup {

inline constexpr size_t kSourceInput = 0;
inline constexpr size_t kIndicesInput = 1;

struct LookupCall {
    /// POSITION is the place of an index in the row-major order of all, by which an error names it.
    enum Operand : uint8_t { Y, X, INDICES, POSITION };

    Layout layout = {}; ///< Over y. The stride of x leaves out the step that the index gives.
    size_t axis = 0;    ///< Of x.
    bool wrapNegative = false;
};

struct LookupTiling {
    Layout layout = {};
    int64_t width = 0;      ///< Bytes of an element.
    int64_t extent = 0;     ///< This is the extent of the gathered axis.
    int64_t axisStride = 0; ///< This is x's stride along that axis.
    ValueCheck indices = {};
    WorkSplit split = {};
    bool nonTemporalStores = false;
    PacketWalk walk = {};

    /// Returns where in x the slice of an allowed index starts.
    MKI_HOST_DEVICE int64_t SliceOffset(int64_t index) const
    {
        return (index < 0 ? index + extent : index) * axisStride;
    }
};
MKI_FIELDS(LookupTiling, layout, width, extent, axisStride, indices, split, nonTemporalStores, walk);

/// Accepts calls in which each row of y is a run of x.
Mki::Verdict CheckLookupRuns(const LookupCall &call);
void TileLookup(const Mki::LaunchParam &launch, const LookupCall &call, bool copiesRuns, LookupTiling &tiling);

Mki::Status LookUpRunsOnCpu(const Mki::KernelArgs &args, const Mki::DataErrorKind &badIndex);
Mki::Status LookUpStridedOnCpu(const Mki::KernelArgs &args, const Mki::DataErrorKind &badIndex);
/// Both families: they differ in the size of a packet.
Mki::Status LookUpOnCuda(const Mki::KernelArgs &args, const Mki::DataErrorKind &badIndex);

template <LookupCall (*Describe)(const Mki::LaunchParam &), const Mki::DataErrorKind &BadIndex> class LookupKernels {
public:
    /// `<stem>Kernel` and `<stem>StridedKernel`.
    static std::vector<Mki::KernelRow> Entries(std::string_view stem)
    {
        constexpr Mki::KernelFunction kCuda = MKI_CUDA_KERNEL(Run<LookUpOnCuda>);
        return {{Mki::StrCat(stem, "Kernel"), &kRuns, {}, Run<LookUpRunsOnCpu>, kCuda},
                {Mki::StrCat(stem, "StridedKernel"), &kStrided, {}, Run<LookUpStridedOnCpu>, kCuda}};
    }

private:
    static Mki::Verdict Check(const Mki::LaunchParam &launch) { return CheckLookupRuns(Describe(launch)); }

    template <bool CopiesRuns> static Mki::Status Tile(const Mki::LaunchParam &launch, Mki::KernelInfo &info)
    {
        TileLookup(launch, Describe(launch), CopiesRuns, info.NewTiling<LookupTiling>());
        ReportTile(launch, info);
        return {};
    }

    template <auto LookUp> static Mki::Status Run(const Mki::KernelArgs &args) { return LookUp(args, BadIndex); }

    static constexpr Mki::Promises kPromises = {Mki::kOwnPromises, Mki::Promise::BATCH_INVARIANT};
    static constexpr Mki::KernelFamily kRuns = Mki::Family<LookupTiling>("runs", Check, Tile<true>, kPromises);
    static constexpr Mki::KernelFamily kStrided =
        Mki::Family<LookupTiling>("strided", nullptr, Tile<false>, {kPromises, Mki::Promise::STRIDED});
};

} // namespace AsdOps::Lookup

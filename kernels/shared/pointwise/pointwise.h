#pragma once

// Operations in which each output element depends on one element of each input. They differ only in their function:
// the tiling and the kernels that walk the tensors are these.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/common/packet_walk.h"
#include "kernels/common/work_split.h"
#include "kernels/shared/pointwise/formula.h"
#include "mki/kernel_table.h"

namespace AsdOps::Pointwise {

inline constexpr size_t kMaxPointwiseInputs = kMaxOperands - 1;

/// The shape of a pointwise call.
struct PointwiseCall {
    using Inputs = Mki::SVector<const Mki::TensorDesc *, kMaxPointwiseInputs>;

    Layout layout = {};  ///< Collapsed.
    Extents widths = {}; ///< The bytes of each operand's element.
    int64_t cost = 1;    ///< As `Fn::Function::kCost`.

    /// The inputs broadcast to the output. A null one is the tiling's constant, with the output's dtype.
    static PointwiseCall Broadcasting(const Mki::TensorDesc &output, const Inputs &inputs, const Mki::Dims &tile = {});
    /// The same for output 0 and the tile of a call.
    static PointwiseCall Broadcasting(const Mki::LaunchParam &launch, const Inputs &inputs)
    {
        return Broadcasting(launch.GetOutDesc(0), inputs, TileOfWalk(launch));
    }
};

/// The part of a strided call that the CPU brings into contiguous buffers at a time.
struct StagingTile {
    static constexpr int64_t kMaxElements = 1024;
    static constexpr int64_t kMaxBytes = 8192; ///< This bounds all the buffers, which lie on the stack.

    int64_t rows = 0;
    int64_t columns = 0;
};
MKI_FIELDS(StagingTile, rows, columns);

struct PointwiseTiling {
    Layout layout = {};
    Extents widths = {};
    int64_t constant = 0; ///< The bits of an input that is a parameter.
    FunctionSettings settings = {};
    WorkSplit split = {};
    bool nonTemporalStores = false;
    StagingTile tile = {};
    PacketWalk walk = {};
};
MKI_FIELDS(PointwiseTiling, layout, widths, constant, settings, split, nonTemporalStores, tile, walk);

enum class PointwiseFamily : uint8_t {
    CONTIGUOUS, ///< Along a row the output has no gaps, and each input has none or repeats one element.
    STRIDED,
};

inline constexpr Mki::Promises kContiguousPointwisePromises = {Mki::kOwnPromises, Mki::Promise::IN_PLACE,
                                                               Mki::Promise::BATCH_INVARIANT};
inline constexpr Mki::Promises kStridedPointwisePromises = {kContiguousPointwisePromises, Mki::Promise::STRIDED};

/// The check of the contiguous family.
Mki::Verdict CheckContiguousRows(const PointwiseCall &call);

void TilePointwise(const PointwiseCall &call, PointwiseFamily family, const Mki::Target &target,
                   PointwiseTiling &tiling);

/// The memory of a launch. A null input is the tiling's constant.
struct Operands {
    void *output = nullptr;
    std::array<const void *, kMaxPointwiseInputs> inputs = {};
};

using PointwiseKernel = Mki::Status (*)(const Mki::KernelArgs &, const PointwiseTiling &, const Operands &);

// The functions that only move data. They take any dtype, and several operations are made of them.
/// `output = inputs[0]`
Mki::Status CopyOnCpu(const Mki::KernelArgs &args, const PointwiseTiling &tiling, const Operands &operands);
Mki::Status CopyOnCuda(const Mki::KernelArgs &args, const PointwiseTiling &tiling, const Operands &operands);
/// `output = inputs[0] ? inputs[1] : inputs[2]`
Mki::Status SelectOnCpu(const Mki::KernelArgs &args, const PointwiseTiling &tiling, const Operands &operands);
Mki::Status SelectOnCuda(const Mki::KernelArgs &args, const PointwiseTiling &tiling, const Operands &operands);

/// The two families of a pointwise operation. `Op` has its tiling struct as `Tiling`, and two functions:
///
///     static PointwiseCall Describe(const LaunchParam &);
///     static Status Tile(const LaunchParam &, PointwiseFamily, Tiling &);
template <class Op> class PointwiseFamilies {
public:
    /// Adds the kernel entries `<stem>Kernel` and `<stem>StridedKernel`.
    static void AddEntries(std::vector<Mki::KernelRow> &entries, std::string_view stem, const Mki::Signature &signature,
                           Mki::KernelFunction cpu, Mki::KernelFunction cuda)
    {
        entries.push_back({Mki::StrCat(stem, "Kernel"), &kContiguous, signature, cpu, cuda});
        entries.push_back({Mki::StrCat(stem, "StridedKernel"), &kStrided, signature, cpu, cuda});
    }

private:
    static Mki::Verdict Check(const Mki::LaunchParam &launch) { return CheckContiguousRows(Op::Describe(launch)); }

    template <PointwiseFamily Family> static Mki::Status Tile(const Mki::LaunchParam &launch, Mki::KernelInfo &info)
    {
        if (TileOfWalk(launch).empty() || !Op::Describe(launch).layout.tile.empty()) {
            ReportTile(launch, info);
        }
        return Op::Tile(launch, Family, info.NewTiling<typename Op::Tiling>());
    }

    static constexpr Mki::KernelFamily kContiguous = {"contiguous", Check, Tile<PointwiseFamily::CONTIGUOUS>,
                                                      sizeof(typename Op::Tiling), kContiguousPointwisePromises};
    static constexpr Mki::KernelFamily kStrided = {"strided", nullptr, Tile<PointwiseFamily::STRIDED>,
                                                   sizeof(typename Op::Tiling), kStridedPointwisePromises};
};

} // namespace AsdOps::Pointwise

#pragma once

// A choice is one of the T × k pairs of a token and an expert. A launch sorts the choices by expert, which makes each
// expert's a run of rows for one of Linear's GEMMs. Tiling sees only the shapes, so it fixes bounds and the scratch.

#include "kernels/common/tensor_view.h"
#include "kernels/shared/panel_gemm/cpu/micro_kernels.h"
#include "kernels/shared/panel_gemm/panels_tiling.h"
#include "kernels/shared/panel_gemm/quantised_gemm.h"
#include "mki/data_error.h"

namespace AsdOps::GroupedLinearOp {
using namespace PanelGemm;

/// x and the weight come first, as in Linear.
enum GroupedInput : uint8_t { EXPERTS = WEIGHT + 1, EXPERT_BIAS, SCALES };

inline constexpr Mki::DataErrorKind kBadExpert = {Mki::ErrorCode::OUT_OF_RANGE,
                                                  "GroupedLinearOperation: experts[{0}, {1}] is {2}, outside -1..{3}"};

struct GroupedShape {
    int64_t tokens = 0;
    int64_t k = 0;
    int64_t experts = 0;
    int64_t columns = 0;
    int64_t depth = 0;
    int64_t matrixBytes = 0; ///< From one expert's matrix to the next.
    bool sharesX = false;    ///< Whether a token has one row of x for all its experts.

    MKI_HOST_DEVICE int64_t Choices() const { return tokens * k; }
    MKI_HOST_DEVICE bool Has(int64_t expert) const { return expert >= 0 && expert < experts; }
};
MKI_FIELDS(GroupedShape, tokens, k, experts, columns, depth, matrixBytes, sharesX);

/// The memory of a launch, but for the weight.
struct GroupedCall : GroupedShape {
    TensorView x;
    TensorView chosen;
    TensorView bias;
    TensorView scales;
    TensorView y;
    const Mki::DataErrorKind *badExpert = &kBadExpert;

    static GroupedCall Of(const GroupedShape &shape, const Mki::LaunchParam &launch)
    {
        return {shape,
                TensorView::In(launch, X),
                TensorView::In(launch, EXPERTS),
                TensorView::In(launch, EXPERT_BIAS),
                TensorView::In(launch, SCALES),
                TensorView::Out(launch, 0)};
    }

    MKI_HOST_DEVICE int64_t RowOfX(int64_t token, int64_t j) const { return x.Offset(token, sharesX ? 0 : j); }
    MKI_HOST_DEVICE int64_t StrideOfX() const { return sharesX ? x.strides[1] : x.strides[2]; }

    /// Returns the expert, or −1 for one that does not exist.
    template <class Report> MKI_HOST_DEVICE int64_t CheckChoice(int64_t token, int64_t j, Report &&report) const
    {
        const int64_t expert = chosen.Index(token, j);
        if (!Has(expert) && expert != -1) {
            report(Mki::DataError{badExpert, {token, j, expert, experts - 1}});
        }
        return Has(expert) ? expert : -1;
    }
};

/// What a CPU knows of an expert once the choices are sorted. Its work items are parts of its rows and columns.
struct ExpertWork {
    int64_t rows = 0;
    int64_t firstRow = 0;
    int64_t firstPaddedRow = 0;
    int64_t firstItem = 0;
    int64_t rowsPerItem = 0;
    int64_t columnsPerItem = 0;
    RegisterBlock registerBlock = {};
    const MicroKernelSet *microKernels = nullptr;
};

/// The members that end in `At` are offsets into the scratch.
struct CpuGrouping {
    int64_t tasks = 0;
    WorkSplit layOut = {}; ///< Of the tokens, as is the next.
    WorkSplit finish = {};
    int64_t worksAt = 0;
    int64_t placesAt = 0;   ///< Each choice's row among those of its expert.
    int64_t xOffsetsAt = 0; ///< For each sorted row, as is the next.
    int64_t yOffsetsAt = 0;
    int64_t productsAt = 0; ///< With scales, each choice's float32 product.
    int64_t productStride = 0;
};
MKI_FIELDS(CpuGrouping, tasks, layOut, finish, worksAt, placesAt, xOffsetsAt, yOffsetsAt, productsAt, productStride);

/// A GPU sorts, copies x into that order, multiplies into float32 sums, and finishes those into y.
struct GpuGrouping {
    int64_t tileRows = 0;
    int64_t tiles = 0; ///< The most that any choices can need.
    int64_t splits = 1;
    int64_t xStride = 0;
    int64_t sumStride = 0;
    int64_t countsAt = 0;
    int64_t placesAt = 0; ///< Each choice's sorted row, or −1.
    int64_t tilesAt = 0;
    int64_t xAt = 0;
    int64_t sumsAt = 0;
    LaunchShape sort = {};
    LaunchShape gather = {};
    LaunchShape finish = {};
};
MKI_FIELDS(GpuGrouping, tileRows, tiles, splits, xStride, sumStride, countsAt, placesAt, tilesAt, xAt, sumsAt, sort,
           gather, finish);

struct GroupedPanelsTilingData {
    GroupedShape shape = {};
    LinearPanelsTilingData panels = {};
    CpuGrouping cpu = {};
    GpuGrouping gpu = {};
};
MKI_FIELDS(GroupedPanelsTilingData, shape, panels, cpu, gpu);

struct GroupedGemmTilingData {
    GroupedShape shape = {};
    Mki::PackedLayout layout = {};
    TensorCoreGemmTilingData gemm = {};
    GpuGrouping gpu = {};
};
MKI_FIELDS(GroupedGemmTilingData, shape, layout, gemm, gpu);

Mki::Status GroupedPanelsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status GroupedPanelsOnCpu(const Mki::KernelArgs &args);
Mki::Status GroupedPanelsOnCuda(const Mki::KernelArgs &args);

Mki::Verdict CheckGroupedGemm(const Mki::LaunchParam &launch);
Mki::Status GroupedGemmTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status GroupedGemmOnCuda(const Mki::KernelArgs &args);

} // namespace AsdOps::GroupedLinearOp

#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"
#include "kernels/shared/panel_gemm/linear_call.h"
#include "kernels/shared/quant/packed_weight.h"

namespace AsdOps::PanelGemm {
using namespace Quant;

inline constexpr Mki::FormatSet kQuantisedFormats =
    Mki::FormatsWhere([](const Mki::FormatInfo &info) { return info.encoding.codeBits != 0; });

/// An upper bound on a register block. The actual one divides it, and depends on the instruction set and the weight
/// format.
struct RegisterBlock {
    int64_t rows = 0;
    int64_t columns = 0;

    friend bool operator==(const RegisterBlock &, const RegisterBlock &) = default;
};
MKI_FIELDS(RegisterBlock, rows, columns);

/// The part of y that a CPU task computes at a time, so that its x and its sums stay in L2.
struct CacheBlock {
    int64_t rows = 0;
    int64_t columns = 0;
};
MKI_FIELDS(CacheBlock, rows, columns);

/// The blocking of the CPU's panel GEMM. x is first laid out for the micro-kernels, and quantised if the weight is.
struct CpuPanelWalk {
    /// These are the largest register blocks. With few rows they are wide: each panel is read sequentially, and the
    /// hardware prefetches eight panels a tenth faster than four. With many rows they are tall, to reuse each weight
    /// often.
    static constexpr RegisterBlock kWidest = {2, 128};
    static constexpr RegisterBlock kWide = {6, 64};
    static constexpr RegisterBlock kTall = {12, 64};
    static constexpr int64_t kMaxSums = 384; ///< A register block has at most this many accumulators.
    /// A chunk of a row of x takes at most this many bytes once it is laid out, and twice as many for a float8 weight.
    static constexpr int64_t kChunkBytesOfX = 64;
    /// A core multiplies about this many rows in the time that it takes to fetch their weights.
    static constexpr int64_t kRowsPerFetch = 12;

    /// A register block has one row or an even number.
    static constexpr int64_t PaddedRows(int64_t rows, RegisterBlock block)
    {
        return rows == 1 && block == kWidest ? 1 : RoundUp(rows, 2);
    }

    RegisterBlock registerBlock = kTall;
    int64_t paddedRows = 0;
    /// The K blocks depend on K alone, so all register blocks give the same bits.
    int64_t blocksOfK = 0;
    int64_t chunksPerKBlock = 0;
    WorkSplit layOut = {}; ///< Tasks divide the padded rows to lay them out.

    /// A task has a range of rows and a range of columns, which it takes in cache blocks.
    WorkSplit rows = {};
    WorkSplit columns = {};
    CacheBlock cacheBlock = {};

    /// The scratch holds x. Then each task has room for one packed K block of a weight that came unpacked, and for a
    /// cache block's sums.
    int64_t tasksAt = 0;
    int64_t packingBytes = 0;
    int64_t taskBytes = 0;
};
MKI_FIELDS(CpuPanelWalk, registerBlock, paddedRows, blocksOfK, chunksPerKBlock, layOut, rows, columns, cacheBlock,
           tasksAt, packingBytes, taskBytes);

/// Vectors and threads run along the columns of a panel, so a sum needs no other lane.
struct LinearPanelsTilingData {
    /// With few rows, a GPU block takes a panel, and has this many terms of x in shared memory at a time.
    static constexpr int kFewGpuRows = 8;
    static constexpr int kFew16BitGpuRows = 2; ///< More belong on the tensor cores.
    static constexpr int kStagedTerms = 1024;
    static constexpr int kThreads = 256;
    /// With many rows, a GPU block takes a square tile of y.
    static constexpr int kGpuTile = 64;
    static constexpr int kTileThreads = 128;

    LinearShape shape = {};
    bool isPacked = false;
    bool isFloat8 = false;
    /// The dtype of float panels. An unpacked weight is widened, unless the processor multiplies it and x as they are.
    Mki::TensorDType panelDtype = Mki::TENSOR_DTYPE_FLOAT;
    bool widensWeight = true;      ///< Whether the micro-kernel has to.
    Mki::PackedLayout layout = {}; ///< For an unpacked weight, this is the layout that packing would give.
    CpuPanelWalk cpu = {};
    LaunchShape launch = {};

    /// Sets what follows from the weight and the dtype of x: the layout and the K blocks.
    void DescribeWeight(const Mki::TensorDesc &weight, Mki::TensorDType x);

    // The parts of a CPU's tiling that GroupedLinear chooses for each expert, once it knows their rows.
    RegisterBlock RegisterBlockFor(int64_t rows) const;
    /// A task's columns are a multiple of this.
    int64_t ColumnUnit(RegisterBlock block) const;
    CacheBlock CacheBlockFor(RegisterBlock block, int64_t rows, int64_t columns, const Mki::Target &target) const;
    /// A weight that came unpacked is packed again for each block of rows.
    int64_t MaxCacheBlockRows() const { return (isPacked ? 12 : 44) * CpuPanelWalk::kTall.rows; }
    /// The scratch of a task, whose cache blocks have at most that many sums.
    int64_t TaskBytes(int64_t sums) const;
    /// What a row of x takes at most once it is laid out.
    int64_t RowBytesOfX() const { return layout.chunks * CpuPanelWalk::kChunkBytesOfX * (isFloat8 ? 2 : 1); }
    /// The cost of that many rows by all columns, in `SplitWork`'s unit.
    double WorkOf(int64_t rows) const;

    /// For the GPU's kernel for many rows.
    static LaunchShape LaunchOfTiles(int64_t tilesDown, int64_t columns);
};
MKI_FIELDS(LinearPanelsTilingData, shape, isPacked, isFloat8, panelDtype, widensWeight, layout, cpu, launch);

/// Completes a tiling that has its shape, its weight and its register block.
Mki::Status TileForCpu(const Mki::LaunchParam &launch, LinearPanelsTilingData &tiling, Mki::KernelInfo &info);

Mki::Verdict CheckLinearFewRows(const Mki::LaunchParam &launch);
Mki::Status LinearFewRowsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status LinearManyRowsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

/// This serves both few rows and many. The tiling gives the shape of the register block.
Mki::Status LinearPanelsOnCpu(const Mki::KernelArgs &args);
Mki::Status LinearFewRowsOnCuda(const Mki::KernelArgs &args);
Mki::Status LinearManyRowsOnCuda(const Mki::KernelArgs &args);

/// The table of a grouped product on a GPU.
struct ExpertTiles {
    const RowTile *tiles = nullptr;
    int64_t count = 0;
    int64_t matrixBytes = 0;
};
Mki::Status LaunchManyRows(const Mki::KernelArgs &args, const LinearPanelsTilingData &tiling,
                           const LinearOperands &operands, const ExpertTiles &experts);

} // namespace AsdOps::PanelGemm

#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"
#include "kernels/linear/linear_call.h"
#include "kernels/shared/quant/packed_weight.h"

namespace AsdOps::LinearOp {
using namespace Quant;

/// An upper bound on a register block. The actual one divides it, and depends on the instruction set and the weight
/// format.
struct RegisterBlock {
    int64_t rows = 0;
    int64_t columns = 0;

    friend bool operator==(const RegisterBlock &, const RegisterBlock &) = default;
};
MKI_FIELDS(RegisterBlock, rows, columns);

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

    RegisterBlock registerBlock = kTall;
    int64_t paddedRows = 0; ///< A register block has one row or an even number.
    /// The K blocks depend on K alone, so all register blocks give the same bits.
    int64_t blocksOfK = 0;
    int64_t chunksPerKBlock = 0;
    WorkSplit layOut = {}; ///< Tasks divide the padded rows to lay them out.

    /// A task has a range of rows and a range of columns, which it takes in cache blocks that stay in L2.
    WorkSplit rows = {};
    WorkSplit columns = {};
    int64_t blockRows = 0;
    int64_t blockColumns = 0;

    /// The scratch holds x. Then each task has room for one packed K block of a weight that came unpacked, and for a
    /// cache block's sums.
    int64_t tasksAt = 0;
    int64_t packingBytes = 0;
    int64_t taskBytes = 0;
};
MKI_FIELDS(CpuPanelWalk, registerBlock, paddedRows, blocksOfK, chunksPerKBlock, layOut, rows, columns, blockRows,
           blockColumns, tasksAt, packingBytes, taskBytes);

/// Vectors and threads run along the columns of a panel, so a sum needs no other lane.
struct LinearPanelsTilingData {
    /// With few rows, a GPU block takes a panel, and has this many terms of x in shared memory at a time.
    static constexpr int kFewGpuRows = 8;
    static constexpr int kStagedTerms = 1024;
    static constexpr int kThreads = 256;
    /// With many rows, a GPU block takes a square tile of y.
    static constexpr int kGpuTile = 64;
    static constexpr int kTileThreads = 128;

    LinearShape shape = {};
    bool isPacked = false;
    bool isFloat8 = false;
    Mki::PackedLayout layout = {}; ///< For an unpacked weight, this is the layout that packing would give.
    CpuPanelWalk cpu = {};
    LaunchShape launch = {};
};
MKI_FIELDS(LinearPanelsTilingData, shape, isPacked, isFloat8, layout, cpu, launch);

Mki::Verdict CheckLinearFewRows(const Mki::LaunchParam &launch);
Mki::Status LinearFewRowsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status LinearManyRowsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::LinearOp

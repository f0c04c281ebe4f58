#pragma once

#include "kernels/common/launch_shape.h"
#include "kernels/common/work_split.h"
#include "kernels/linear/linear_call.h"
#include "kernels/shared/quant/packed_weight.h"

namespace AsdOps::LinearOp {
using namespace Quant;

/// The tile that a kernel holds in registers divides it. That depends on the instruction set and the weight.
struct RegisterTile {
    int64_t rows = 0;
    int64_t columns = 0;

    friend bool operator==(const RegisterTile &, const RegisterTile &) = default;
};
MKI_FIELDS(RegisterTile, rows, columns);

/// How a CPU goes through the panels. x is first laid out for the register tiles, and quantised if the weight is.
struct CpuPanelWalk {
    /// The largest register tiles. With few rows they are wide, since each panel is a stream from memory, and hardware
    /// fetches eight streams a tenth quicker than four. With many they are tall, to use each weight often.
    static constexpr RegisterTile kWidest = {2, 128};
    static constexpr RegisterTile kWide = {6, 64};
    static constexpr RegisterTile kTall = {12, 64};
    static constexpr int64_t kMaxSums = 384; ///< Of a tile that is held in registers.
    /// The most that a chunk of a row of x takes once it is laid out.
    static constexpr int64_t kChunkBytesOfX = 64;

    RegisterTile tile = kTall;
    int64_t paddedRows = 0; ///< Tiles have one row or an even number.
    /// Sums are cut into runs at places that depend on K alone, so all tiles give the same bits.
    int64_t runs = 0;
    int64_t chunksPerRun = 0;
    WorkSplit layOut = {}; ///< Of the padded rows.

    /// A task is a part of the rows and a part of the columns, which it takes in blocks that stay in its cache.
    WorkSplit rows = {};
    WorkSplit columns = {};
    int64_t blockRows = 0;
    int64_t blockColumns = 0;

    /// The scratch has x, then for each task a tile's run of a weight that came unpacked, and a block's sums.
    int64_t tasksAt = 0;
    int64_t packingBytes = 0;
    int64_t taskBytes = 0;
};
MKI_FIELDS(CpuPanelWalk, tile, paddedRows, runs, chunksPerRun, layOut, rows, columns, blockRows, blockColumns, tasksAt,
           packingBytes, taskBytes);

/// Vectors and threads run along the columns of a panel, so a sum needs no other lane.
struct LinearPanelsTilingData {
    /// With few rows, a GPU block takes a panel, and has this many terms of x in shared memory at a time.
    static constexpr int kFewGpuRows = 8;
    static constexpr int kStagedTerms = 1024;
    static constexpr int kThreads = 256;
    /// With many, it takes a square of y.
    static constexpr int kGpuTile = 64;
    static constexpr int kTileThreads = 128;

    LinearShape shape = {};
    bool isPacked = false;
    Mki::PackedLayout layout = {}; ///< Of a weight that came unpacked, what it would have.
    CpuPanelWalk cpu = {};
    LaunchShape launch = {};
};
MKI_FIELDS(LinearPanelsTilingData, shape, isPacked, layout, cpu, launch);

Mki::Verdict CheckLinearFewRows(const Mki::LaunchParam &launch);
Mki::Status LinearFewRowsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);
Mki::Status LinearManyRowsTiling(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

} // namespace AsdOps::LinearOp

#include "kernels/shared/attention/tiling.h"
#include "kernels/common/cpu/bf16_instructions.h"
#include "kernels/shared/attention/mask_summary.h"

#include <algorithm>

#include "kernels/common/work_split.h"
#include "kernels/shared/attention/schedule.h"
#include "kernels/shared/attention/shared_memory.h"
#include "kernels/shared/gemm/matrix_product.h"

namespace AsdOps::Attention {
using namespace Gemm;
using namespace Mki;
namespace {

using Tiling = AttentionTilingData;

// A decode always counts as few rows, however large its GQA group.
int64_t FewRows(const AttentionProblem &problem) { return std::max<int64_t>(problem.group, 16); }

int64_t MaxRows(const AttentionProblem &problem) { return problem.queries * problem.group; }
int64_t RowsOfAllHeads(const AttentionProblem &problem)
{
    return (problem.IsDense() ? problem.sequences : 1) * problem.keyHeads * MaxRows(problem);
}

// Capacities multiply to more than 64 bits can hold.
int64_t LimitedProduct(int64_t a, int64_t b, int64_t maximum)
{
    return static_cast<int64_t>(
        std::min(static_cast<double>(a) * static_cast<double>(b), static_cast<double>(maximum)));
}

int64_t SplittableRows(const Tiling &tiling)
{
    const AttentionProblem &problem = tiling.problem;
    if (problem.IsDense() && MaxRows(problem) > tiling.splitRows) {
        return 0;
    }
    return LimitedProduct(problem.sequences, problem.keyHeads * tiling.splitRows, RowsOfAllHeads(problem));
}

// Lays out all the scratch but the device's part. Once sequences have filled `partialBytes`, there is enough parallel
// work without splitting more.
Status LayOutScratch(Tiling &tiling, ScratchLayout &scratch, int64_t partialBytes, int64_t splitRows = 0)
{
    constexpr int64_t kMaxSequences = int64_t{1} << 40;
    const AttentionProblem &problem = tiling.problem;
    if (problem.sequences > kMaxSequences) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "there are ", problem.sequences,
                    " sequences, past the limit of 2^40");
    }
    const int64_t bytesOfOne = (PARTIAL_SUMS + problem.valueSize) * kFloatBytes;
    tiling.splitRows = std::max(splitRows, FewRows(problem));
    const auto partialsFor = [&](int64_t keysPerSplit) {
        const int64_t splits = CeilDiv(problem.keys, keysPerSplit);
        return LimitedProduct(SplittableRows(tiling), splits > 1 ? splits : 0, partialBytes / bytesOfOne);
    };
    tiling.partials = partialsFor(kKeysPerSplit);
    if (tiling.mayShortenSplits) {
        // Splits are halved only while there are too few, and either end of a sequence may have a partial one.
        const int64_t splits =
            2 * (kSplitsThatFillAGpu + LimitedProduct(problem.sequences, problem.keyHeads, INT32_MAX));
        const int64_t rows = std::min(tiling.splitRows, MaxRows(problem));
        tiling.partials = std::max(tiling.partials, LimitedProduct(splits, rows, partialsFor(kMinKeysPerSplit)));
    }
    scratch.Add(problem.sequences + 2, sizeof(SequenceWork));
    tiling.partialsAt = scratch.Add(tiling.partials, bytesOfOne);
    tiling.maskRowsAt = scratch.Add(problem.MaskRows(), sizeof(RowKeys));
    return {};
}

AttentionTaskLayout LayOutTask(const AttentionProblem &problem, int64_t rows)
{
    constexpr int64_t kBlockKeys = AttentionTaskLayout::kBlockKeys;
    AttentionTaskLayout task = {.queryStride =
                                    RoundUp(problem.headSize, 2 * kLineFloats), // pairs are made of two vectors
                                .sumStride = RoundUp(problem.valueSize, kLineFloats)};
    task.weightsAt = rows * task.queryStride;
    task.weightSumsAt = task.weightsAt + rows * kBlockKeys;
    task.sumsAt = task.weightSumsAt + rows * kLineFloats;
    task.panelsAt = task.sumsAt + rows * task.sumStride;
    task.totalsAt = task.panelsAt + kBlockKeys * AttentionTaskLayout::kPanelDepth;
    task.rowKeysAt = task.totalsAt + 2 * rows * task.sumStride;
    task.floats = task.rowKeysAt + RoundUp(rows * int64_t{sizeof(RowKeys)} / kFloatBytes, kLineFloats);
    return task;
}

Status TileForCpu(const Target &target, Tiling &tiling, KernelInfo &info)
{
    constexpr int64_t kPartialBytes = int64_t{16} << 20;
    constexpr int64_t kMinRows = 8 * kRegisterRows;
    const AttentionProblem &problem = tiling.problem;
    const int64_t rows = RowsOfAllHeads(problem);
    tiling.tasks = TasksFor(AttentionWork(problem, 1, problem.keys) * static_cast<double>(rows), target);
    // Split-KV also serves a prefill chunk whose tiles alone would leave half of the tasks idle.
    const int64_t heads = std::max<int64_t>(LimitedProduct(problem.sequences, problem.keyHeads, tiling.tasks), 1);
    const int64_t splitRows = tiling.tasks / 2 / heads * kMinRows;
    ScratchLayout scratch;
    MKI_RETURN_IF_ERROR(LayOutScratch(tiling, scratch, tiling.tasks > 1 ? kPartialBytes : 0, splitRows));

    // Keys are widened again for each tile, so it has as many rows as leave work for all and stay in L2.
    const int64_t rowBytes = (problem.headSize + problem.valueSize + AttentionTaskLayout::kBlockKeys) * kFloatBytes;
    const int64_t wanted =
        std::min(target.localBytes / 2 / rowBytes, tiling.tasks > 1 ? rows / tiling.tasks / 3 : rows);
    const int64_t maximum = std::clamp<int64_t>(rows, 1, AttentionTaskLayout::kMaxRows);
    tiling.tileRows = std::min(RoundUp(std::max(wanted, kMinRows), kRegisterRows), maximum);
    tiling.scanMask =
        SplitWork(problem.keys != 0 ? problem.MaskRows() : 0, static_cast<double>(problem.keys) * 2, target);
    tiling.task = LayOutTask(problem, tiling.tileRows);
    tiling.deviceAt = scratch.Add(tiling.tasks, tiling.task.floats * kFloatBytes);
    return scratch.Declare(info);
}

int64_t TensorCoreBytes(const AttentionProblem &problem)
{
    return VisitTensorCoreHead(problem, []<int Size>() { return int64_t{sizeof(TensorCoreMemory<Size>)}; });
}

Status TileForGpu(const Target &target, Tiling &tiling, KernelInfo &info)
{
    constexpr int64_t kPartialBytes = int64_t{64} << 20;
    const AttentionProblem &problem = tiling.problem;
    // The tensor cores leave an item that is not finite to the float32 code.
    const int64_t shared = std::max(FewRowsMemory::Bytes(problem.headSize, problem.valueSize),
                                    tiling.usesTensorCores ? TensorCoreBytes(problem) : 0);
    if (shared > target.localBytes) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "heads of ", problem.headSize, " and ", problem.valueSize, " need ",
                    shared, " bytes of shared memory, and a block has ", target.localBytes);
    }
    ScratchLayout scratch;
    MKI_RETURN_IF_ERROR(LayOutScratch(tiling, scratch, kPartialBytes));
    tiling.tileRows = tiling.usesTensorCores
                          ? VisitTensorCoreHead(problem, []<int Size>() { return TensorCoreMemory<Size>::kRows; })
                          : FewRowsMemory::kRows;
    tiling.deviceAt = scratch.Add(problem.sequences + 1, sizeof(uint8_t));
    MKI_RETURN_IF_ERROR(scratch.Declare(info));

    // Blocks loop over the items, so a grid need only be about right.
    const int64_t maxBlocks = int64_t{32} * target.workers;
    const auto shapeOf = [&](int64_t blocks, int64_t bytes = 0) {
        return LaunchShape{std::min(blocks, maxBlocks), kAttentionThreads, static_cast<int32_t>(bytes)};
    };
    const int64_t rows = RowsOfAllHeads(problem);
    const int64_t partTiles = std::min(problem.sequences + 1, maxBlocks) * std::min(problem.keyHeads, maxBlocks);
    const int64_t tiles = std::min(rows, rows / tiling.tileRows + partTiles);
    const int64_t splitTiles = tiling.partials / std::min(problem.group, tiling.tileRows);
    tiling.schedule = shapeOf(problem.isPaged || problem.hasKeyRanges ? 1 + problem.sequences : 1);
    tiling.summarise = shapeOf(problem.keys != 0 ? CeilDiv(problem.MaskRows(), kAttentionThreads / kWarpThreads) : 0);
    tiling.attend = shapeOf(std::max(tiles, splitTiles), shared);
    tiling.merge = shapeOf(tiling.partials == 0 ? 0 : SplittableRows(tiling));
    return {};
}

enum class Products : uint8_t { FLOAT32, BF16_DOTS, TENSOR_CORES };

Status Tile(const LaunchParam &launch, Products products, KernelInfo &info)
{
    auto &tiling = info.NewTiling<Tiling>();
    tiling.problem = AttentionProblem::Of(launch);
    const Target &target = launch.GetTarget();
    tiling.usesTensorCores = products == Products::TENSOR_CORES;
    tiling.multipliesBf16 = products == Products::BF16_DOTS;
    tiling.mayShortenSplits = !target.IsCpu() && !launch.GetRequired().Include(Promise::BATCH_INVARIANT);
    return target.IsCpu() ? TileForCpu(target, tiling, info) : TileForGpu(target, tiling, info);
}

} // namespace

double AttentionWork(const AttentionProblem &problem, int64_t rows, int64_t keys)
{
    constexpr double kMultiplyAddsPerByte = 2;
    const auto bytes = static_cast<double>(ElementSize(problem.cacheDtype));
    // One more key stands for reading and writing the rows.
    return static_cast<double>(keys + 1) * static_cast<double>(problem.headSize + problem.valueSize) *
           (bytes + static_cast<double>(rows) / kMultiplyAddsPerByte);
}

Status AttentionTiling(const LaunchParam &launch, KernelInfo &info) { return Tile(launch, Products::FLOAT32, info); }

Verdict CheckAttentionInBf16(const LaunchParam &launch)
{
    if (launch.GetInDesc(ATTENTION_K).dtype != TENSOR_DTYPE_BF16) {
        return Verdict::Refuse("the cache is int8, needs the dtype of q");
    }
    return HasBf16Instructions() ? Verdict::Accept() : Verdict::Refuse("the processor has no bfloat16 instructions");
}

Status AttentionInBf16Tiling(const LaunchParam &launch, KernelInfo &info)
{
    return Tile(launch, Products::BF16_DOTS, info);
}

Verdict CheckAttentionOnTensorCores(const LaunchParam &launch)
{
    constexpr int32_t kMinCapability = 80;
    constexpr int64_t kMaxKeys = int64_t{1} << 30; // the kernel counts them in 32 bits
    if (const int32_t capability = launch.GetTarget().computeCapability; capability < kMinCapability) {
        return Verdict::Refuse("the GPU is sm_{0}, needs sm_{1} or later", capability, kMinCapability);
    }
    const AttentionProblem problem = AttentionProblem::Of(launch);
    if (problem.HasScales()) {
        return Verdict::Refuse("the cache is int8, needs the dtype of q");
    }
    if (const int64_t size = std::max(problem.headSize, problem.valueSize); size > kMaxTensorCoreHead) {
        return Verdict::Refuse("a head has {0} elements, needs at most {1}", size, kMaxTensorCoreHead);
    }
    if (problem.keys > kMaxKeys) {
        return Verdict::Refuse("a sequence has room for {0} keys, needs at most {1}", problem.keys, kMaxKeys);
    }
    if (const int64_t bytes = TensorCoreBytes(problem); bytes > launch.GetTarget().localBytes) {
        return Verdict::Refuse("needs {0} bytes of shared memory, and a block has {1}", bytes,
                               launch.GetTarget().localBytes);
    }
    return Verdict::Accept();
}

Status AttentionOnTensorCoresTiling(const LaunchParam &launch, KernelInfo &info)
{
    return Tile(launch, Products::TENSOR_CORES, info);
}

} // namespace AsdOps::Attention

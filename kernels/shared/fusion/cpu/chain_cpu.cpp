// Takes a block that fits the L1 cache through every step, with the loops that the separate calls use.
#include <hwy/cache_control.h>

#include <algorithm>

#include "kernels/common/cpu/copy_tile.h"
#include "kernels/common/cpu/prefetch.h"
#include "kernels/shared/fusion/chain.h"
#include "kernels/shared/pointwise/cpu/pointwise_loops.h"

namespace AsdOps::Fusion {
using namespace Pointwise;
using namespace Mki;
namespace {

constexpr int64_t kBlockElements = 512;
constexpr int64_t kBlocksAhead = 2;

struct alignas(kCacheLineBytes) BlockBuffer {
    std::byte bytes[kBlockElements * sizeof(float)];
};

BlockFunction LoopOf(const ChainStep &step)
{
    if (step.elewise == OpParam::Elewise::ELEWISE_UNDEFINED) {
        return ActivationLoop(step.activation, step.from);
    }
    return step.elewise == OpParam::Elewise::ELEWISE_CAST ? CastLoop(step.from, step.to)
                                                          : ElewiseLoop(step.elewise, step.from);
}

class Driver {
public:
    explicit Driver(const KernelArgs &args)
        : args_(args), tiling_(args.Tiling<ChainTiling>()), last_(tiling_.dims.size() - 1),
          width_(ElementSize(args.launch.GetOutDesc(0).dtype))
    {
        std::transform(tiling_.steps.begin(), tiling_.steps.begin() + tiling_.stepCount, loops_.begin(), LoopOf);
        for (size_t input = 0; input < args.launch.GetInTensorCount(); ++input) {
            const Extents &strides = tiling_.strides[input];
            const bool isStreamed = strides[last_] == 1 && (last_ == 0 || strides[last_ - 1] != 0);
            streamedWidths_[input] = isStreamed ? ElementSize(args.launch.GetInDesc(input).dtype) : 0;
        }
    }

    void operator()(int64_t begin, int64_t end) const
    {
        BlockBuffer buffers[2 + kMaxChainInputs];
        const int64_t rowLength = tiling_.dims.back();
        for (int64_t at = begin; at < end;) {
            Block block = {at / rowLength, at % rowLength, 1, 0, args_.Out(0) + at * width_};
            block.columns = std::min({rowLength - block.column, end - at, kBlockElements});
            const auto gap = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(block.output) % kCacheLineBytes);
            if (last_ > 0 && block.columns == rowLength && 2 * rowLength <= kBlockElements) {
                const int64_t height = tiling_.dims[last_ - 1];
                block.rows = std::min(std::min(end - at, kBlockElements) / rowLength, height - block.row % height);
            } else if (tiling_.nonTemporalStores && gap != 0) {
                block.columns = std::min(block.columns, gap / width_);
            } else {
                block.nonTemporalStores = tiling_.nonTemporalStores;
            }
            Compute(block, buffers);
            at += block.rows * block.columns;
        }
        if (tiling_.nonTemporalStores) {
            hwy::FlushStream();
        }
    }

private:
    // Part of a row, or several whole ones.
    struct Block {
        int64_t row;
        int64_t column;
        int64_t rows;
        int64_t columns;
        std::byte *output;
        bool nonTemporalStores = false;
    };

    PointwiseBlock::Input Locate(size_t input, const Block &block, BlockBuffer &staging) const
    {
        const Extents &strides = tiling_.strides[input];
        const int64_t width = ElementSize(args_.launch.GetInDesc(input).dtype);
        const TileStrides steps = {last_ > 0 ? strides[last_ - 1] : 0, strides[last_]};
        int64_t offset = block.column * steps.column;
        int64_t rest = block.row;
        for (size_t axis = last_; axis-- > 1; rest /= tiling_.dims[axis]) {
            offset += rest % tiling_.dims[axis] * strides[axis];
        }
        const std::byte *data = args_.In(input) + (offset + rest * strides[0]) * width;
        if (steps.column <= 1) {
            return {data, steps.row * width, steps.column == 0};
        }
        CopyTile(staging.bytes, {block.columns, 1}, data, steps, block.rows, block.columns, width);
        return {staging.bytes, block.columns * width, false};
    }

    // A step reads only its own inputs, and some read none, so memory would be idle for much of a block. Each step
    // therefore prefetches its share of a later block of every input.
    void PrefetchShare(int64_t step, const Block &block, const PointwiseBlock::Input *inputs) const
    {
        for (size_t input = 0; input < args_.launch.GetInTensorCount(); ++input) {
            const int64_t bytes = block.rows * block.columns * streamedWidths_[input];
            const int64_t share = RoundUp(CeilDiv(bytes, tiling_.stepCount), kCacheLineBytes);
            for (int64_t at = step * share; at < std::min(bytes, (step + 1) * share); at += kCacheLineBytes) {
                Prefetch<Cache::L2>(inputs[input].data, kBlocksAhead * bytes + at);
            }
        }
    }

    void Compute(const Block &block, BlockBuffer *buffers) const
    {
        PointwiseBlock::Input inputs[kMaxChainInputs];
        for (size_t input = 0; input < args_.launch.GetInTensorCount(); ++input) {
            inputs[input] = Locate(input, block, buffers[2 + input]);
        }
        PointwiseBlock part = {1, block.rows, block.columns, nullptr, 0, 0, false, {}};
        for (int64_t i = 0; i < tiling_.stepCount; ++i) {
            const ChainStep &step = tiling_.steps[i];
            const PointwiseBlock::Input previous = {part.output, part.outputRowBytes, false};
            part.inputs[0] = step.first >= 0 ? inputs[step.first] : previous;
            part.inputs[1] = step.second >= 0 ? inputs[step.second] : previous;
            const bool isLast = i + 1 == tiling_.stepCount;
            part.output = isLast ? block.output : buffers[i % 2].bytes;
            part.outputRowBytes = block.columns * ElementSize(step.to);
            part.nonTemporalStores = isLast && block.nonTemporalStores;
            if (tiling_.nonTemporalStores) {
                PrefetchShare(i, block, inputs);
            }
            loops_[i](part);
        }
    }

    const KernelArgs &args_;
    const ChainTiling &tiling_;
    size_t last_;
    int64_t width_;
    std::array<BlockFunction, kMaxChainSteps> loops_ = {};
    std::array<int64_t, kMaxChainInputs> streamedWidths_ = {}; // 0 for an input that repeats or has gaps
};

} // namespace

Status ChainOnCpu(const KernelArgs &args)
{
    ForEachRange(args, args.Tiling<ChainTiling>().split, Driver(args));
    return {};
}

} // namespace AsdOps::Fusion

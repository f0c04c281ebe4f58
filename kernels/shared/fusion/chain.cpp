#include "kernels/shared/fusion/chain.h"

#include <algorithm>
#include <bit>

#include "kernels/common/shapes.h"
#include "kernels/shared/pointwise/activation_functions.h"
#include "kernels/shared/pointwise/elewise_functions.h"
#include "kernels/shared/pointwise/pointwise.h"
#include "mki/internal/fork_guard.h"

namespace AsdOps::Fusion {
using namespace Pointwise;
using namespace Mki;
namespace {

static_assert(sizeof(ChainTiling) <= KernelInfo::kInlineTilingBytes);

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    shapes.push_back({std::bit_cast<ChainStep>(launch.GetParam<Chain>().steps.back()).to});
    for (const Tensor &input : launch.GetInTensors()) {
        MKI_RETURN_IF_ERROR(BroadcastInto(shapes[0].dims, input.desc.dims));
    }
    return {};
}

// `Layout` has too few operands. With a row-major output, only neighbouring axes can merge.
void Collapse(const LaunchParam &launch, ChainTiling &tiling)
{
    const Dims &dims = launch.GetOutDesc(0).dims;
    std::array<Extents, kMaxChainInputs> strides;
    for (size_t input = 0; input < launch.GetInTensorCount(); ++input) {
        strides[input] = BroadcastStrides(launch.GetInDesc(input), dims.size());
    }
    const auto addAxis = [&] {
        tiling.dims.push_back(1);
        for (size_t input = 0; input < launch.GetInTensorCount(); ++input) {
            tiling.strides[input].push_back(0);
        }
    };
    addAxis();
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis] == 1) {
            continue;
        }
        const auto continues = [&, outer = tiling.dims.size() - 1](const Extents &merged, const Extents &own) {
            return merged[outer] == own[axis] * dims[axis];
        };
        if (tiling.dims.back() != 1 && !std::ranges::equal(tiling.strides, strides, continues)) {
            addAxis();
        }
        const size_t last = tiling.dims.size() - 1;
        tiling.dims[last] *= dims[axis];
        for (size_t input = 0; input < launch.GetInTensorCount(); ++input) {
            tiling.strides[input][last] = strides[input][axis];
        }
    }
}

void TileForCpu(const LaunchParam &launch, ChainTiling &tiling)
{
    int64_t bytesPerElement = 0;
    for (const ChainStep &step : std::span(tiling.steps).first(tiling.stepCount)) {
        const int64_t cost = std::max(kElewiseTraits[step.elewise].cost, kActivationTraits[step.activation].cost);
        bytesPerElement += (ElementSize(step.from) + ElementSize(step.to)) * cost;
    }
    const TensorDesc &y = launch.GetOutDesc(0);
    auto traffic = static_cast<double>(y.ByteSize());
    for (const Tensor &input : launch.GetInTensors()) {
        traffic += static_cast<double>(input.Numel() * ElementSize(input.desc.dtype));
    }
    tiling.nonTemporalStores = ShouldUseNonTemporalStores(traffic, launch.GetTarget());
    tiling.split = SplitWork(y.Numel(), static_cast<double>(bytesPerElement), launch.GetTarget(), kCacheLineBytes);
}

Status Tile(const LaunchParam &launch, KernelInfo &info)
{
    auto &tiling = info.NewTiling<ChainTiling>();
    for (const int64_t bits : launch.GetParam<Chain>().steps) {
        tiling.steps[tiling.stepCount++] = std::bit_cast<ChainStep>(bits);
    }
    Collapse(launch, tiling);
    if (launch.GetTarget().IsCpu()) {
        TileForCpu(launch, tiling);
    } else {
        tiling.walk = PacketWalk::Over({tiling.dims}, kChainPacketElements, launch.GetTarget());
    }
    return {};
}

constexpr KernelFamily kChain = Family<ChainTiling>("chain", nullptr, Tile, kStridedPointwisePromises);

} // namespace

const Operation &ChainOperation()
{
    return Mki::Detail::AtFirstUse([] {
        return Operation({.name = "ChainOperation",
                          .param = &kParamTypeOf<Chain>,
                          .inputs = {{"x"}},
                          .repeatsLastInput = true,
                          .inferShape = InferShape,
                          .kernels = {{"ChainKernel", &kChain, {}, ChainOnCpu, MKI_CUDA_KERNEL(ChainOnCuda)}}});
    });
}

} // namespace AsdOps::Fusion

// One kernel for every chain. All threads take the same step at the same time, so its branches never diverge.
#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/packet.cuh"
#include "kernels/shared/fusion/chain.h"
#include "kernels/shared/pointwise/activation_functions.h"
#include "kernels/shared/pointwise/elewise_functions.h"

namespace AsdOps::Fusion {
using namespace Pointwise;
using namespace Mki;
namespace {

constexpr int kCount = kChainPacketElements;
using Floats = Packet<float, kCount>;

struct ChainOperands {
    void *output;
    const void *inputs[kMaxChainInputs];
};

struct Place {
    int64_t row;
    int64_t column;
    int count;
};

__device__ int64_t OffsetOf(const ChainTiling &tiling, const Extents &strides, const Place &place)
{
    int64_t offset = place.column * strides.back();
    int64_t rest = place.row;
#pragma unroll 1
    for (size_t axis = tiling.dims.size() - 1; axis-- > 0;) {
        const int64_t outer = DivideByExtent(tiling.walk, axis, rest);
        offset += (rest - outer * tiling.dims[axis]) * strides[axis];
        rest = outer;
    }
    return offset;
}

__device__ Floats Load(const void *data, TensorDType dtype, int64_t offset, int64_t stride, int count)
{
    Floats floats;
    VisitFloatDtype(dtype, [&]<class T>() {
        const auto packet = Packet<T, kCount>::Load(static_cast<const T *>(data) + offset, stride, count);
        for (int i = 0; i < kCount; ++i) {
            floats.values[i] = Widen<T>(packet.values[i]);
        }
    });
    return floats;
}

template <class F> __device__ void ApplyIf(bool isChosen, Floats &a, const Floats &b)
{
    if (isChosen) {
#pragma unroll
        for (int i = 0; i < kCount; ++i) {
            if constexpr (F::kArity == 1) {
                a.values[i] = F::Apply(a.values[i]);
            } else {
                a.values[i] = F::Apply(a.values[i], b.values[i]);
            }
        }
    }
}

// A cast is in neither list, and is only the rounding that follows every step.
__device__ void Apply(const ChainStep &step, Floats &a, const Floats &b)
{
    ForEachElewiseFunction([&]<class F, DtypeSet Dtypes>(ElewiseFunction<F, Dtypes> function) {
        if constexpr (!F::kGivesBool && Dtypes.Contains(TENSOR_DTYPE_FLOAT)) {
            ApplyIf<F>(function.type == step.elewise, a, b);
        }
    });
    ForEachActivation([&]<class F>(F, OpParam::Activation::ActivationType type, const char *) {
        if constexpr (F::kArity == 1) {
            ApplyIf<F>(type == step.activation, a, b);
        }
    });
}

__device__ void ComputePacket(const ChainTiling &tiling, const ChainOperands &operands, const Place &place)
{
    Floats result = Floats::Repeating(0);
#pragma unroll 1
    for (int64_t number = 0; number < tiling.stepCount; ++number) {
        const ChainStep &step = tiling.steps[number];
        const auto read = [&](int16_t input) {
            if (input < 0) {
                return result;
            }
            const Extents &strides = tiling.strides[input];
            return Load(operands.inputs[input], step.from, OffsetOf(tiling, strides, place), strides.back(),
                        place.count);
        };
        const Floats second = read(step.second);
        result = read(step.first);
        Apply(step, result, second);
        VisitFloatDtype(step.to, [&]<class T>() {
            Packet<T, kCount> rounded;
            for (int i = 0; i < kCount; ++i) {
                rounded.values[i] = Narrow<T>(result.values[i]);
                result.values[i] = Widen<T>(rounded.values[i]);
            }
            if (number + 1 == tiling.stepCount) {
                rounded.Store(static_cast<T *>(operands.output) + place.row * tiling.dims.back() + place.column, 1,
                              place.count);
            }
        });
    }
}

__global__ void RunChain(const __grid_constant__ ChainTiling tiling, const __grid_constant__ ChainOperands operands)
{
    for (int64_t packet = GridThread(); packet < tiling.walk.packets; packet += GridThreads()) {
        const int64_t row = DivideByExtent(tiling.walk, tiling.dims.size() - 1, packet);
        const int64_t column = (packet - row * tiling.walk.packetsPerRow) * kCount;
        ComputePacket(tiling, operands,
                      {row, column, static_cast<int>(min(int64_t{kCount}, tiling.dims.back() - column))});
    }
}

} // namespace

Status ChainOnCuda(const KernelArgs &args)
{
    ChainOperands operands = {args.Out(0), {}};
    for (size_t input = 0; input < kMaxChainInputs; ++input) {
        operands.inputs[input] = args.In(input);
    }
    const auto &tiling = args.Tiling<ChainTiling>();
    return Launch(RunChain, tiling.walk.launch, args, tiling, operands);
}

} // namespace AsdOps::Fusion

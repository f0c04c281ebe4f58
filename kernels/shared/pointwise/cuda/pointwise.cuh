#pragma once

// The one GPU kernel of all pointwise functions.

#include <algorithm>
#include <utility>

#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/packet.cuh"
#include "kernels/shared/pointwise/formula.h"
#include "kernels/shared/pointwise/pointwise.h"

namespace AsdOps::Pointwise {
namespace Impl {

template <class T, int N>
__device__ Packet<Stored<T>, N> LoadInput(const PointwiseTiling &tiling, const void *data, size_t operand,
                                          int64_t offset, int count)
{
    using Elements = Packet<Stored<T>, N>;
    if constexpr (std::unsigned_integral<Stored<T>>) { // only functions that move data have constants
        if (data == nullptr) {
            return Elements::Repeating(static_cast<Stored<T>>(tiling.constant));
        }
    }
    return Elements::Load(static_cast<const Stored<T> *>(data) + offset, tiling.layout.ColumnStride(operand), count);
}

template <class F, class Out, int N, class... In>
__device__ Packet<Stored<Out>, N> ApplyToPackets(const F &function, const Packet<Stored<In>, N> &...inputs)
{
    Packet<Stored<Out>, N> results;
#pragma unroll
    for (int i = 0; i < N; ++i) {
        results.values[i] = Narrow<Out>(function.Apply(Widen<In>(inputs.values[i])...));
    }
    return results;
}

template <class F, class Out, class... In, size_t... I>
__device__ void ComputePacket(const PointwiseTiling &tiling, const Operands &operands, int64_t packet,
                              std::index_sequence<I...>)
{
    constexpr int kElements = kPacketBytes / std::max({sizeof(Out), sizeof(In)...});
    const auto place = LocateInTiles<1 + sizeof...(In)>(tiling.layout, tiling.walk, packet);
    if (place.count == 0) {
        return;
    }
    ApplyToPackets<F, Out, kElements, In...>(
        FunctionSettings::Make<F>(&tiling.settings),
        LoadInput<In, kElements>(tiling, operands.inputs[I], I + 1, place.offsets[I + 1], place.count)...)
        .Store(static_cast<Stored<Out> *>(operands.output) + place.offsets[0], tiling.layout.ColumnStride(0),
               place.count);
}

template <class F, class Out, class... In>
__global__ void Pointwise(const __grid_constant__ PointwiseTiling tiling, const Operands operands)
{
    for (int64_t packet = GridThread(); packet < tiling.walk.packets; packet += GridThreads()) {
        ComputePacket<F, Out, In...>(tiling, operands, packet, std::index_sequence_for<In...>());
    }
}

template <class F, class Out, class... In>
Mki::Status LaunchPointwise(const Mki::KernelArgs &args, const PointwiseTiling &tiling, const Operands &operands)
{
    return Launch(Pointwise<F, Out, In...>, tiling.walk.launch, args, tiling, operands);
}

} // namespace Impl

template <class F, class Out, class... In> constexpr PointwiseKernel CudaKernelOf(Formula<F, Out, In...>)
{
    return Impl::LaunchPointwise<F, Out, In...>;
}

} // namespace AsdOps::Pointwise

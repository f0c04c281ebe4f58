// Linear attention on a GPU. A block keeps a strip of the state in registers: four lanes share a column, and each has a
// quarter of its rows. A token then costs two shuffles for each of its two sums, and no barrier. q, k and the decays of
// a few tokens at a time wait in shared memory.
#include "kernels/common/cuda/any_float.cuh"
#include "kernels/common/cuda/block_reduce.cuh"
#include "kernels/common/cuda/packet.cuh"
#include "kernels/linear_attention/strips/tiling/strips_tiling.h"

namespace AsdOps::LinearAttentionOp {
using namespace Mki;
namespace {

using GpuTiling = LinearAttentionTilingData;
using FourRows = Packet<float, 4>;
constexpr int kLanesPerColumn = GpuTiling::kThreads / GpuTiling::kGpuColumns;
constexpr int kRowsAtOnce = 4 * kLanesPerColumn;

template <int MaxRows> struct StagedTokens {
    alignas(16) float keys[GpuTiling::kGpuTokens][MaxRows];
    alignas(16) float queries[GpuTiling::kGpuTokens][MaxRows];
    alignas(16) float decays[GpuTiling::kGpuTokens][MaxRows];
    float values[GpuTiling::kGpuTokens][GpuTiling::kGpuColumns];
    float betas[GpuTiling::kGpuTokens];
    int64_t slots[GpuTiling::kGpuTokens];
};

__device__ float AddLanes(float value, int width = kWarpThreads)
{
    return WarpReduce(value, [](float a, float b) { return a + b; }, width);
}

// A warp fills a row of q or k, with zeros past its end.
__device__ void StageRow(const RecurrentCall &call, const TensorView &from, int64_t offset, float factor, float *to)
{
    const auto size = static_cast<int>(call.tiling.keySize);
    const auto lane = static_cast<int>(threadIdx.x % kWarpThreads);
    float squares = 0;
    for (int i = lane; i < RoundUp(size, kRowsAtOnce); i += kWarpThreads) {
        to[i] = i < size ? LoadFloat(from, offset + i * from.strides[2]) : 0;
        squares = fmaf(to[i], to[i], squares);
    }
    if (call.normalizesQk) {
        squares = AddLanes(squares);
        __syncwarp();
        factor = isinf(squares) ? factor * InverseNormInFloat64(to, size) : factor / sqrtf(squares + kNormEpsilon);
        __syncwarp();
    }
    for (int i = lane; i < size; i += kWarpThreads) {
        to[i] *= factor;
    }
}

template <int MaxRows>
__device__ void StageTokens(const RecurrentCall &call, const StripItem &item, int64_t first, int count,
                            StagedTokens<MaxRows> &staged)
{
    const GpuTiling &tiling = call.tiling;
    const auto lane = static_cast<int>(threadIdx.x % kWarpThreads);
    const int64_t keyHead = item.head / tiling.group;
    __syncthreads(); // the tokens before have been read
#pragma unroll 1
    for (auto i = static_cast<int>(threadIdx.x / kWarpThreads); i < count; i += GpuTiling::kThreads / kWarpThreads) {
        const int64_t token = first + i;
        StageRow(call, call.k, call.k.Offset(token, keyHead), 1, staged.keys[i]);
        StageRow(call, call.q, call.q.Offset(token, keyHead), tiling.scale, staged.queries[i]);
        for (int row = lane; row < RoundUp(tiling.keySize, kRowsAtOnce); row += kWarpThreads) {
            staged.decays[i][row] = row < tiling.keySize ? expf(call.decay.At<float>(token, item.head, row)) : 0;
        }
        staged.values[i][lane] =
            lane < item.columns ? LoadFloat(call.v, call.v.Offset(token, item.head, item.firstColumn + lane)) : 0;
        if (lane == 0) {
            staged.betas[i] = call.beta.At<float>(token, item.head);
            staged.slots[i] = call.slots.writeSlots.Index(token);
        }
    }
    __syncthreads();
}

// A lane's rows of one column.
template <int MaxRows> class StateColumn {
public:
    __device__ StateColumn(const RecurrentCall &call, const StripItem &item)
        : call_(call), item_(item), rows_(static_cast<int>(call.tiling.keySize))
    {
    }

    __device__ void Read(int64_t slot)
    {
        ForEachInSlot(slot, [](float &own, const float &stored) { own = stored; });
    }

    __device__ void Step(const StagedTokens<MaxRows> &staged, int i, int64_t token)
    {
        const auto four = [](const float *row, int first) { return FourRows::LoadAligned(row + first); };
        float held = 0;
        ForEachFour([&](float *state, int first) {
            const FourRows decays = four(staged.decays[i], first);
            const FourRows keys = four(staged.keys[i], first);
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                state[j] *= decays.values[j];
                held = fmaf(keys.values[j], state[j], held);
            }
        });
        const float value = staged.values[i][Column()];
        const float update = staged.betas[i] * (call_.delta ? value - AddLanes(held, kLanesPerColumn) : value);
        float y = 0;
        ForEachFour([&](float *state, int first) {
            const FourRows keys = four(staged.keys[i], first);
            const FourRows queries = four(staged.queries[i], first);
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                state[j] = fmaf(keys.values[j], update, state[j]);
                y = fmaf(queries.values[j], state[j], y);
            }
        });
        y = AddLanes(y, kLanesPerColumn);
        if (FirstRow() == 0 && Column() < item_.columns) {
            StoreFloat(call_.y, call_.y.Offset(token, item_.head, item_.firstColumn + Column()),
                       call_.skip.IsPresent() ? fmaf(call_.skip.template At<float>(item_.head), value, y) : y);
        }
        ForEachInSlot(staged.slots[i], [](const float &own, float &stored) { stored = own; });
    }

private:
    __device__ static int Column() { return static_cast<int>(threadIdx.x / kLanesPerColumn); }
    __device__ static int FirstRow() { return static_cast<int>(threadIdx.x % kLanesPerColumn) * 4; }

    template <class Visit> __device__ void ForEachFour(const Visit &visit)
    {
#pragma unroll
        for (int first = 0; first < MaxRows; first += kRowsAtOnce) {
            if (first < rows_) {
                visit(state_ + first / kLanesPerColumn, first + FirstRow());
            }
        }
    }

    template <class Visit> __device__ void ForEachInSlot(int64_t slot, const Visit &visit)
    {
        if (slot < 0 || Column() >= item_.columns || rows_ == 0) {
            return;
        }
        const TensorView &slots = call_.slots.state;
        float *column = &slots.At<float>(slot, item_.head, 0, item_.firstColumn + Column());
        ForEachFour([&](float *state, int first) {
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                if (first + j < rows_) {
                    visit(state[j], column[(first + j) * slots.strides[2]]);
                }
            }
        });
    }

    const RecurrentCall &call_;
    const StripItem &item_;
    int rows_;
    float state_[MaxRows / kLanesPerColumn] = {};
};

template <int MaxRows>
__global__ void __launch_bounds__(GpuTiling::kThreads, 1) RecurrentKernel(const __grid_constant__ RecurrentCall call)
{
    __shared__ StagedTokens<MaxRows> staged;
    const GpuTiling &tiling = call.tiling;
    for (int64_t token = blockIdx.x; token < call.slots.tokens; token += gridDim.x) {
        for (int64_t i = threadIdx.x; call.slots.sequenceOf[token] < 0 && i < tiling.heads * tiling.valueSize;
             i += blockDim.x) {
            StoreFloat(call.y, call.y.Offset(token, i / tiling.valueSize, i % tiling.valueSize), 0);
        }
    }
    for (int64_t number = blockIdx.x; number < tiling.Items(); number += gridDim.x) {
        const StripItem item = call.Item(number);
        const TokenSpan span = call.slots.spans[item.sequence];
        StateColumn<MaxRows> column(call, item);
        column.Read(span.first < span.end ? call.slots.readSlots.Index(item.sequence) : -1);
        for (int64_t first = span.first; first < span.end; first += GpuTiling::kGpuTokens) {
            const auto count = static_cast<int>(min(span.end - first, int64_t{GpuTiling::kGpuTokens}));
            StageTokens(call, item, first, count, staged);
#pragma unroll 1
            for (int i = 0; i < count; ++i) {
                column.Step(staged, i, first + i);
            }
        }
    }
}

} // namespace

Status LinearAttentionOnCuda(const KernelArgs &args)
{
    constexpr int kUsualKeySize = 128;
    const auto call = RecurrentCall::Of(args);
    MKI_RETURN_IF_ERROR(PrepareSlotsOnCuda(args, call.slots));
    return Launch(call.tiling.keySize <= kUsualKeySize ? RecurrentKernel<kUsualKeySize> : RecurrentKernel<kMaxKeySize>,
                  call.tiling.launch, args, call);
}

} // namespace AsdOps::LinearAttentionOp

#include "kernels/common/cuda/element.cuh"
#include "kernels/common/cuda/packet.cuh"
#include "kernels/multinomial/multinomial/multinomial_kernels.h"
#include "kernels/multinomial/multinomial/row_sampler.h"

namespace AsdOps::MultinomialOp {
using namespace Mki;
namespace {

template <class T>
__global__ void SumLeaves(const __grid_constant__ MultinomialTilingData tiling,
                          const __grid_constant__ SamplerMemory<T> memory)
{
    const auto lane = static_cast<int>(threadIdx.x % kWarpThreads);
    for (int64_t item = GridThread() / kWarpThreads; item < tiling.rows * tiling.leaves;
         item += GridThreads() / kWarpThreads) {
        const RowSampler<T> sampler(tiling, memory, item / tiling.leaves);
        const int64_t leaf = item % tiling.leaves;
        const int64_t end = min((leaf + 1) * tiling.leafWeights, tiling.weights);
        double sum = 0;
        for (int64_t index = leaf * tiling.leafWeights + lane; index < end; index += kWarpThreads) {
            const float weight = Widen<T>(*sampler.Weights(index));
            sum += weight < 0 ? NAN : weight;
        }
        for (int gap = kWarpThreads / 2; gap > 0; gap /= 2) {
            sum += __shfl_xor_sync(~0U, sum, gap);
        }
        if (lane == 0) {
            sampler.SetLeaf(leaf, sum);
        }
    }
}

template <class T>
__global__ void __launch_bounds__(512, 1) Draw(const __grid_constant__ MultinomialTilingData tiling,
                                               const __grid_constant__ SamplerMemory<T> memory, ErrorRecord *record)
{
    for (int64_t row = blockIdx.x; row < tiling.rows; row += gridDim.x) {
        const RowSampler<T> sampler(tiling, memory, row);
        sampler.Clear(threadIdx.x, blockDim.x);
        __syncthreads();
        for (int64_t level = tiling.treeLeaves / 2; level > 0; level /= 2) {
            for (int64_t node = level + threadIdx.x; node < 2 * level; node += blockDim.x) {
                sampler.SumChildren(node);
            }
            __syncthreads();
        }
        if (tiling.replacement) {
            for (int64_t sample = threadIdx.x; sample < tiling.samples; sample += blockDim.x) {
                sampler.DrawWithReplacement(sample);
            }
        } else if (threadIdx.x == 0) {
            sampler.DrawAllWithoutReplacement();
        }
        if (threadIdx.x == 0 && sampler.HasFailed()) {
            Report(record, sampler.WhyFailed());
        }
    }
}

template <class T> Status Multinomial(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<MultinomialTilingData>();
    const auto memory = SamplerMemory<T>::Of(args);
    MKI_RETURN_IF_ERROR(Launch(SumLeaves<T>, tiling.sum, args, tiling, memory));
    return Launch(Draw<T>, tiling.draw, args, tiling, memory, args.run.stream->GetErrorRecord());
}

} // namespace

Status MultinomialOnCuda(const KernelArgs &args)
{
    return WithElementType<kFloatDtypes>(args.launch.GetInDesc(MultinomialTilingData::WEIGHTS).dtype,
                                         [&]<class T>() { return Multinomial<T>(args); });
}

} // namespace AsdOps::MultinomialOp

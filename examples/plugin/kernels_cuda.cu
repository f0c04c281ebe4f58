#include "kernels.h"
#include "kernels/common/cuda/launch.cuh"

namespace Example {
namespace {

struct TimesElement {
    const float *factor;
    __device__ float operator()(float x) const { return x * *factor; }
};

struct Capped {
    float cap;
    __device__ float operator()(float x) const { return SoftcapOf(x, cap); }
};

template <class Function> __global__ void MapKernel(const float *x, float *y, int64_t count, Function function)
{
    const int64_t step = int64_t{gridDim.x} * blockDim.x;
    for (int64_t i = (int64_t{blockIdx.x} * blockDim.x) + threadIdx.x; i < count; i += step) {
        y[i] = function(x[i]);
    }
}

template <class Function> Mki::Status Map(const Mki::KernelArgs &args, const Function &function)
{
    const auto &tiling = args.Tiling<FlatTiling>();
    return AsdOps::Launch(MapKernel<Function>, tiling.launch, args, args.In<float>(0), args.Out<float>(0), tiling.count,
                          function);
}

} // namespace

Mki::Status MulByScalarOnCuda(const Mki::KernelArgs &args) { return Map(args, TimesElement{args.In<float>(1)}); }

Mki::Status SoftcapOnCuda(const Mki::KernelArgs &args)
{
    return Map(args, Capped{args.launch.GetParam<Softcap>().cap});
}

} // namespace Example

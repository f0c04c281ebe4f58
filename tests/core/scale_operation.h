#pragma once

// A small operation for testing the core: y = x * factor + bias?, on vectors.

#include "mki/operation.h"

namespace Mki {

struct Scale {
    float factor = 2;
};
MKI_FIELDS(Scale, factor);

struct ScaleTiling {
    int64_t count = 0;
    int64_t xStride = 1;
    int64_t yStride = 1;
};
MKI_FIELDS(ScaleTiling, count, xStride, yStride);

inline Status InferScale(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(0);
    if (x.Rank() != 1) {
        return InvalidArgument("x needs rank 1");
    }
    shapes.push_back({x.dtype, x.dims});
    return {};
}

inline Verdict CheckDense(const LaunchParam &launch)
{
    const int64_t stride = std::max(launch.GetInDesc(0).Strides()[0], launch.GetOutDesc(0).Strides()[0]);
    return stride == 1 ? Verdict::Accept() : Verdict::Refuse("a stride is {0}, needs 1", stride);
}

template <size_t ScratchPerElement> Status TileScale(const LaunchParam &launch, KernelInfo &info)
{
    const TensorDesc &x = launch.GetInDesc(0);
    if (x.dims[0] > 1000) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "x is too long");
    }
    info.NewTiling<ScaleTiling>() = {x.dims[0], x.Strides()[0], launch.GetOutDesc(0).Strides()[0]};
    info.SetScratchBytes(ScratchPerElement * x.dims[0]);
    return {};
}

template <class T> Status ScaleCpu(const KernelArgs &args)
{
    const auto &tiling = args.Tiling<ScaleTiling>();
    const T *bias = args.In<T>(1);
    args.ParallelFor(tiling.count, [&](int64_t i) {
        const T scaled = args.In<T>(0)[i * tiling.xStride] * args.launch.GetParam<Scale>().factor;
        args.Out<T>(0)[i * tiling.yStride] = bias != nullptr ? scaled + *bias : scaled;
    });
    return {};
}

inline constexpr KernelFamily kDenseScale = Family<ScaleTiling>("dense", CheckDense, TileScale<0>, Promise::IN_PLACE);
inline constexpr KernelFamily kStridedScale = Family<ScaleTiling>("strided", nullptr, TileScale<4>, Promise::STRIDED);

inline OperationSpec ScaleOperation()
{
    return {
        .name = "ScaleOperation",
        .param = &kParamTypeOf<Scale>,
        .inputs = {{"x"}, {"bias", true}},
        .inferShape = InferScale,
        .inPlace = {{0, 0}},
        .kernels = {
            {"ScaleF64Kernel", &kDenseScale, {{TENSOR_DTYPE_DOUBLE}}, ScaleCpu<double>},
            {"ScaleF32Kernel", &kDenseScale, {{TENSOR_DTYPE_FLOAT}}, ScaleCpu<float>},
            {"ScaleF32StridedKernel", &kStridedScale, {{TENSOR_DTYPE_FLOAT}}, ScaleCpu<float>, [](const KernelArgs &) {
                 return Status();
             }}}};
}

} // namespace Mki

#include "kernels/causal_conv/window/tiling/window_tiling.h"
#include "kernels/common/shapes.h"
#include "mki/operation.h"

namespace AsdOps::CausalConvOp {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(X);
    const Dims &weight = launch.GetInDesc(WEIGHT).dims;
    const TensorDesc &state = launch.GetInDesc(STATE);
    if (x.Rank() != 2 || weight.size() != 2 || weight[0] != x.dims[1] || weight[1] == 0) {
        return InvalidArgument("x and weight have dims ", x.dims, " and ", weight,
                               ", need [T, C] and [C, W], with W from 1");
    }
    if (weight[1] > kMaxWidth) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "W is ", weight[1], ", past the limit of ", kMaxWidth);
    }
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, WEIGHT, "weight", kFloatDtypes));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, BIAS, "bias", kFloatDtypes, {weight[0]}, "one for each channel"));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, STATE, "state", {x.dtype, TENSOR_DTYPE_FLOAT},
                                     {state.Rank() != 0 ? state.dims[0] : 1, weight[1] - 1, weight[0]},
                                     "which is [S, W - 1, C]"));
    MKI_RETURN_IF_ERROR(CheckSlotInputs(launch, STATE));
    shapes.push_back({x.dtype, x.dims});
    shapes.push_back({state.dtype, state.dims});
    return {};
}

constexpr KernelFamily kWindow = Family<CausalConvTilingData>(
    "window", nullptr, CausalConvTiling, {kOwnPromises, Promise::STRIDED, Promise::IN_PLACE, Promise::BATCH_INVARIANT});

} // namespace

OperationSpec CausalConvOperation()
{
    return {.name = "CausalConvOperation",
            .param = &kParamTypeOf<OpParam::CausalConv>,
            .inputs = {{"x"},
                       {"weight"},
                       {"bias", true},
                       {"state"},
                       {.name = "queryStarts", .isIndex = true},
                       {.name = "readSlots", .isIndex = true},
                       {.name = "writeSlots", .isIndex = true}},
            .inferShape = InferShape,
            .inPlace = {{1, STATE}},
            .kernels = {{"CausalConvKernel",
                         &kWindow,
                         {.inputs = {kFloatDtypes}},
                         CausalConvOnCpu,
                         MKI_CUDA_KERNEL(CausalConvOnCuda)}},
            .updatesInPlace = true};
}

} // namespace AsdOps::CausalConvOp

#include "asdops/params/pack_weight.h"
#include "kernels/common/shapes.h"
#include "kernels/pack_weight/pack_weight/pack_weight_kernels.h"
#include "kernels/pack_weight/pack_weight/tiling/pack_weight_tiling.h"
#include "mki/operation.h"

namespace AsdOps {
using namespace Mki;
namespace {

using OpParam::PackWeight;

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<PackWeight>();
    const TensorDesc &weight = launch.GetInDesc(0);
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, 0, "weight", kFloatDtypes));
    if (weight.Rank() != 2) {
        return InvalidArgument("weight has dims ", weight.dims, ", needs [N, K]");
    }
    if (param.format > PackWeight::PACK_INT4) {
        return InvalidArgument("format is ", param.format, ", needs PACK_NATIVE, PACK_INT8 or PACK_INT4");
    }
    const TensorDesc packed = PackedDesc(weight, param);
    MKI_RETURN_IF_ERROR(packed.Validate());
    shapes.push_back({packed.dtype, packed.dims, packed.format, packed.groupSize,
                      LayoutOn(launch.GetTarget().device.kind, packed.format)});
    return {};
}

constexpr KernelFamily kPackWeight = {
    "packWeight", nullptr, PackWeightTiling, sizeof(PackWeightTilingData), {kOwnPromises, Promise::STRIDED}};

} // namespace

OperationSpec PackWeightOperation()
{
    OperationSpec spec = {.name = "PackWeightOperation",
                          .param = &kParamTypeOf<PackWeight>,
                          .inputs = {{"weight"}},
                          .inferShape = InferShape};
    for (const TensorDType dtype : {TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16}) {
        spec.kernels.push_back({StrCat("PackWeight", KernelSuffix(dtype), "Kernel"),
                                &kPackWeight,
                                {.inputs = {dtype}},
                                PackWeightOnCpu,
                                MKI_CUDA_KERNEL(PackWeightOnCuda)});
    }
    return spec;
}

} // namespace AsdOps

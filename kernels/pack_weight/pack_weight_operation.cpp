#include "asdops/params/pack_weight.h"
#include "kernels/common/shapes.h"
#include "kernels/pack_weight/pack_weight/pack_weight_kernels.h"
#include "kernels/pack_weight/pack_weight/tiling/pack_weight_tiling.h"
#include "mki/operation.h"

namespace AsdOps::PackWeightOp {
using namespace Mki;
namespace {

using OpParam::PackWeight;

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<PackWeight>();
    const TensorDesc &weight = launch.GetInDesc(WEIGHT);
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, WEIGHT, "weight", kFloatDtypes));
    if (weight.Rank() != 2 && weight.Rank() != 3) {
        return InvalidArgument("weight has dims ", weight.dims, ", needs [N, K] or [E, N, K]");
    }
    const TensorDesc packed = PackedDesc(weight, param);
    MKI_RETURN_IF_ERROR(packed.Validate());
    shapes.push_back({packed.dtype, packed.dims, packed.format, packed.groupSize,
                      LayoutOn(launch.GetTarget().device.kind, packed.format)});
    return {};
}

constexpr KernelFamily kPackWeight =
    Family<PackWeightTilingData>("packWeight", nullptr, PackWeightTiling, {kOwnPromises, Promise::STRIDED});

} // namespace

OperationSpec PackWeightOperation()
{
    OperationSpec spec = {.name = "PackWeightOperation",
                          .param = &kParamTypeOf<PackWeight>,
                          .inputs = {{"weight"}},
                          .inferShape = InferShape};
    for (const TensorDType dtype : kFloatDtypes) {
        spec.kernels.push_back({StrCat("PackWeight", KernelSuffix(dtype), "Kernel"),
                                &kPackWeight,
                                {.inputs = {dtype}},
                                PackWeightOnCpu,
                                MKI_CUDA_KERNEL(PackWeightOnCuda)});
    }
    return spec;
}

} // namespace AsdOps::PackWeightOp

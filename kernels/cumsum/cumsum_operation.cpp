#include <utility>

#include "asdops/params/cumsum.h"
#include "kernels/common/shapes.h"
#include "kernels/cumsum/cumsum/cumsum_kernels.h"
#include "mki/operation.h"

namespace AsdOps {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(0);
    MKI_RETURN_IF_ERROR(ResolveAxis(launch.GetParam<OpParam::Cumsum>().axis, x.Rank()).GetStatus());
    shapes.push_back({x.dtype, x.dims});
    return {};
}

constexpr Promises kPromises = {kOwnPromises, Promise::BATCH_INVARIANT};
constexpr KernelFamily kSplit = {"split", CheckSplitCumsum, SplitCumsumTiling, sizeof(CumsumTilingData), kPromises};
constexpr KernelFamily kInner = {"inner", CheckInnerCumsum, InnerCumsumTiling, sizeof(CumsumTilingData), kPromises};
constexpr KernelFamily kOuter = {
    "outer", nullptr, OuterCumsumTiling, sizeof(CumsumTilingData), {kPromises, Promise::STRIDED}};

} // namespace

OperationSpec CumsumOperation()
{
    OperationSpec spec = {.name = "CumsumOperation",
                          .param = &kParamTypeOf<OpParam::Cumsum>,
                          .inputs = {{"x"}},
                          .inferShape = InferShape};
    for (const TensorDType dtype : kDtypes) {
        if (!kArithmeticDtypes.Contains(dtype)) {
            continue;
        }
        for (const auto &[family, suffix] : {std::pair{&kSplit, "Split"}, {&kInner, ""}, {&kOuter, "Outer"}}) {
            spec.kernels.push_back({StrCat("Cumsum", KernelSuffix(dtype), suffix, "Kernel"),
                                    family,
                                    {.inputs = {dtype}},
                                    CumsumOnCpu,
                                    MKI_CUDA_KERNEL(CumsumOnCuda)});
        }
    }
    return spec;
}

} // namespace AsdOps

#include <utility>

#include "asdops/params/cumsum.h"
#include "kernels/common/shapes.h"
#include "kernels/cumsum/cumsum/cumsum_kernels.h"
#include "mki/operation.h"

namespace AsdOps::CumsumOp {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(X);
    MKI_RETURN_IF_ERROR(ResolveAxis(launch.GetParam<OpParam::Cumsum>().axis, x.Rank()).GetStatus());
    shapes.push_back({x.dtype, x.dims});
    return {};
}

constexpr Promises kPromises = {kOwnPromises, Promise::BATCH_INVARIANT};
constexpr KernelFamily kSplit = Family<CumsumTilingData>("split", CheckSplitCumsum, SplitCumsumTiling, kPromises);
constexpr KernelFamily kInner = Family<CumsumTilingData>("inner", CheckInnerCumsum, InnerCumsumTiling, kPromises);
constexpr KernelFamily kOuter =
    Family<CumsumTilingData>("outer", nullptr, OuterCumsumTiling, {kPromises, Promise::STRIDED});

} // namespace

OperationSpec CumsumOperation()
{
    OperationSpec spec = {.name = "CumsumOperation",
                          .param = &kParamTypeOf<OpParam::Cumsum>,
                          .inputs = {{"x"}},
                          .inferShape = InferShape};
    for (const TensorDType dtype : kArithmeticDtypes) {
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

} // namespace AsdOps::CumsumOp

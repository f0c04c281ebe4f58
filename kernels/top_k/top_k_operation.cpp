#include <utility>

#include "asdops/params/top_k.h"
#include "kernels/common/order.h"
#include "kernels/common/shapes.h"
#include "kernels/top_k/top_k/top_k_kernels.h"
#include "mki/operation.h"

namespace AsdOps::TopKOp {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<OpParam::TopK>();
    const TensorDesc &x = launch.GetInDesc(X);
    MKI_ASSIGN_OR_RETURN(const size_t axis, ResolveAxis(param.axis, x.Rank()));
    if (param.k < 0 || param.k > x.dims[axis]) {
        return InvalidArgument("k is ", param.k, ", outside 0..", x.dims[axis], " (axis ", axis, " of dims ", x.dims,
                               ")");
    }
    if (x.dims[axis] > kMaxRankedLength) {
        return Fail(ErrorCode::RESOURCE_EXHAUSTED, "axis ", axis, " has ", x.dims[axis],
                    " elements, past the limit of ", kMaxRankedLength);
    }
    Dims dims = x.dims;
    dims[axis] = param.k;
    shapes.push_back({x.dtype, dims});
    shapes.push_back({TENSOR_DTYPE_INT64, dims});
    return {};
}

constexpr Promises kPromises = {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT};
constexpr KernelFamily kFilter = Family<TopKTilingData>("filter", CheckFilterTopK, FilterTopKTiling, kPromises);
constexpr KernelFamily kSort = Family<TopKTilingData>("sort", nullptr, SortTopKTiling, kPromises);

} // namespace

OperationSpec TopKOperation()
{
    OperationSpec spec = {
        .name = "TopKOperation", .param = &kParamTypeOf<OpParam::TopK>, .inputs = {{"x"}}, .inferShape = InferShape};
    for (const TensorDType dtype : kArithmeticDtypes) {
        for (const auto &[family, suffix] : {std::pair{&kFilter, ""}, {&kSort, "Sort"}}) {
            spec.kernels.push_back({StrCat("TopK", KernelSuffix(dtype), suffix, "Kernel"),
                                    family,
                                    {.inputs = {dtype}},
                                    TopKOnCpu,
                                    MKI_CUDA_KERNEL(TopKOnCuda)});
        }
    }
    return spec;
}

} // namespace AsdOps::TopKOp

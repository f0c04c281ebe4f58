#include <utility>

#include "kernels/reduce/reduce/reduce_kernels.h"
#include "mki/operation.h"

namespace AsdOps::ReduceOp {
using namespace Mki;
using OpParam::Reduce;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<Reduce>();
    const TensorDesc &x = launch.GetInDesc(X);
    const ReduceFunction *function = FindReduceFunction(param.reduceType);
    if (function == nullptr) {
        return InvalidArgument("reduceType is ", param.reduceType, ", needs a function such as REDUCE_SUM");
    }
    MKI_ASSIGN_OR_RETURN(const AxisSet reduced, ReducedAxes(launch));
    const bool givesPosition = function->reducer == ReducerKind::ARGMAX;
    if (givesPosition && reduced.count() > 1) {
        return InvalidArgument(param.reduceType, " takes one axis, but axes ", param.axes, " names ", reduced.count(),
                               " of dims ", x.dims);
    }
    Dims dims;
    for (size_t axis = 0; axis < x.Rank(); ++axis) {
        if (reduced[axis] && x.dims[axis] == 0 && function->reducer != ReducerKind::SUM) {
            return InvalidArgument(param.reduceType, " needs an element, but axis ", axis, " of dims ", x.dims,
                                   " has none");
        }
        if (!reduced[axis] || param.keepDims) {
            dims.push_back(reduced[axis] ? 1 : x.dims[axis]);
        }
    }
    shapes.push_back({givesPosition ? TENSOR_DTYPE_INT64 : x.dtype, dims});
    return {};
}

constexpr Promises kPromises = {kOwnPromises, Promise::BATCH_INVARIANT};
constexpr KernelFamily kSplit = Family<ReduceTilingData>("split", CheckSplitReduce, SplitReduceTiling, kPromises);
constexpr KernelFamily kInner = Family<ReduceTilingData>("inner", CheckInnerReduce, InnerReduceTiling, kPromises);
constexpr KernelFamily kOuter =
    Family<ReduceTilingData>("outer", nullptr, OuterReduceTiling, {kPromises, Promise::STRIDED});

} // namespace

OperationSpec ReduceOperation()
{
    OperationSpec spec = {.name = "ReduceOperation",
                          .param = &kParamTypeOf<Reduce>,
                          .inputs = {{"x"}},
                          .inferShape = InferShape,
                          .variantField = "reduceType",
                          .variantOf = [](const Any &param) -> int64_t { return param.Get<Reduce>().reduceType; }};
    for (const ReduceFunction &function : kReduceFunctions) {
        for (const TensorDType dtype : kDtypes) {
            if (!(function.averages ? kRealDtypes : kArithmeticDtypes).Contains(dtype)) {
                continue;
            }
            for (const auto &[family, suffix] : {std::pair{&kSplit, "Split"}, {&kInner, ""}, {&kOuter, "Outer"}}) {
                spec.kernels.push_back({StrCat(function.name, KernelSuffix(dtype), suffix, "Kernel"),
                                        family,
                                        {.inputs = {dtype}, .variant = function.type},
                                        ReduceOnCpu,
                                        MKI_CUDA_KERNEL(ReduceOnCuda)});
            }
        }
    }
    return spec;
}

} // namespace AsdOps::ReduceOp

#include <algorithm>
#include <functional>

#include "kernels/common/plan_state.h"
#include "kernels/common/shapes.h"
#include "kernels/scatter_elements/lanes/tiling/scatter_lanes_tiling.h"
#include "kernels/scatter_elements/sorted/tiling/scatter_sorted_tiling.h"
#include "kernels/shared/copy/strided_copy.h"
#include "mki/operation.h"

namespace AsdOps::ScatterElementsOp {
using namespace Copy;
using namespace Mki;
using OpParam::ScatterElements;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<ScatterElements>();
    const TensorDesc &x = launch.GetInDesc(X);
    const Dims &indices = launch.GetInDesc(INDICES).dims;
    const Dims &updates = launch.GetInDesc(UPDATES).dims;
    MKI_RETURN_IF_ERROR(ResolveElementIndices(launch, param.axis).GetStatus());
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, UPDATES, "updates", x.dtype));
    if (!std::ranges::equal(indices, updates, std::less_equal())) {
        return InvalidArgument("indices have dims ", indices, ", which do not fit in those of updates, ", updates);
    }
    if (param.reduction == ScatterElements::SCATTER_ADD &&
        (x.dtype == TENSOR_DTYPE_BOOL || InfoOf(x.dtype).isStorageOnly)) {
        return InvalidArgument("SCATTER_ADD cannot add ", x.dtype == TENSOR_DTYPE_BOOL ? "bools" : ToString(x.dtype),
                               "; cast x and updates");
    }
    shapes.push_back({x.dtype, x.dims});
    return {};
}

// A kernel begins by copying x to y. That tiling is too large to lie in theirs.
Status TileCopyOfX(const LaunchParam &launch, KernelInfo &info)
{
    const CopyView view = CopyView::Between(launch.GetOutDesc(0), launch.GetInDesc(X));
    PlanState<CopyTiling>::Reuse(info) = TileCopy(view, launch.GetTarget());
    return {};
}

template <CopyKernel Copy, KernelFunction Update> Status Scatter(const KernelArgs &args)
{
    if (args.Out(0) != args.In(X)) {
        MKI_RETURN_IF_ERROR(Copy(args, PlanState<CopyTiling>::Of(args.info), args.Out(0), args.In(X)));
    }
    return Update(args);
}

Status ScatterOnCpu(const KernelArgs &args)
{
    return args.Tiling<ScatterLanesTilingData>().readsX ? UpdateLanesOnCpu(args)
                                                        : Scatter<CopyViewOnCpu, UpdateLanesOnCpu>(args);
}

constexpr Promises kPromises = {kOwnPromises, Promise::STRIDED, Promise::IN_PLACE, Promise::BATCH_INVARIANT};
constexpr KernelFamily kLanes =
    Family<ScatterLanesTilingData>("lanes", nullptr, ScatterLanesTiling, kPromises, TileCopyOfX);
constexpr KernelFamily kSorted =
    Family<ScatterSortedTilingData>("sorted", CheckScatterSorted, ScatterSortedTiling, kPromises, TileCopyOfX);

} // namespace

OperationSpec ScatterElementsOperation()
{
    return {.name = "ScatterElementsOperation",
            .param = &kParamTypeOf<ScatterElements>,
            .inputs = {{"x"}, {.name = "indices", .isIndex = true}, {"updates"}},
            .inferShape = InferShape,
            .inPlace = {{0, X}},
            .kernels = {{"ScatterElementsKernel", &kLanes, {}, ScatterOnCpu, nullptr},
                        {"ScatterElementsSortedKernel",
                         &kSorted,
                         {},
                         nullptr,
                         MKI_CUDA_KERNEL((Scatter<CopyViewOnCuda, UpdateSortedOnCuda>))}}};
}

} // namespace AsdOps::ScatterElementsOp

#include <algorithm>
#include <functional>

#include "kernels/common/plan_state.h"
#include "kernels/common/shapes.h"
#include "kernels/scatter_elements/lanes/tiling/scatter_lanes_tiling.h"
#include "kernels/scatter_elements/sorted/tiling/scatter_sorted_tiling.h"
#include "kernels/shared/copy/strided_copy.h"
#include "mki/operation.h"

namespace AsdOps {
using namespace Mki;
using OpParam::ScatterElements;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const auto &param = launch.GetParam<ScatterElements>();
    const TensorDesc &x = launch.GetInDesc(0);
    const Dims &indices = launch.GetInDesc(1).dims;
    const Dims &updates = launch.GetInDesc(2).dims;
    MKI_RETURN_IF_ERROR(ResolveElementIndices(launch, param.axis).GetStatus());
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, 2, "updates", x.dtype));
    if (!std::ranges::equal(indices, updates, std::less_equal())) {
        return InvalidArgument("indices have dims ", indices, ", which do not fit in those of updates, ", updates);
    }
    if (param.reduction != ScatterElements::SCATTER_NONE && param.reduction != ScatterElements::SCATTER_ADD) {
        return InvalidArgument("reduction is ", param.reduction, ", needs SCATTER_NONE or SCATTER_ADD");
    }
    if (param.reduction == ScatterElements::SCATTER_ADD && x.dtype == TENSOR_DTYPE_BOOL) {
        return InvalidArgument("SCATTER_ADD cannot add bools; cast x and updates");
    }
    shapes.push_back({x.dtype, x.dims});
    return {};
}

// A kernel begins by copying x to y. That tiling is too large to lie in theirs.
Status TileCopyOfX(const LaunchParam &launch, KernelInfo &info)
{
    const CopyView view = CopyView::Between(launch.GetOutDesc(0), launch.GetInDesc(0));
    PlanState<CopyTiling>::Reuse(info) = TileCopy(view, launch.GetTarget());
    return {};
}

template <CopyKernel Copy, KernelFunction Update> Status Scatter(const KernelArgs &args)
{
    MKI_RETURN_IF_ERROR(Copy(args, PlanState<CopyTiling>::Of(args.info), args.Out(0), args.In(0)));
    return Update(args);
}

Status ScatterOnCpu(const KernelArgs &args)
{
    return args.Tiling<ScatterLanesTilingData>().readsX ? UpdateLanesOnCpu(args)
                                                        : Scatter<CopyViewOnCpu, UpdateLanesOnCpu>(args);
}

constexpr Promises kPromises = {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT};
constexpr KernelFamily kLanes = {"lanes",   nullptr,    ScatterLanesTiling, sizeof(ScatterLanesTilingData),
                                 kPromises, TileCopyOfX};
constexpr KernelFamily kSorted = {"sorted",  CheckScatterSorted, ScatterSortedTiling, sizeof(ScatterSortedTilingData),
                                  kPromises, TileCopyOfX};

} // namespace

OperationSpec ScatterElementsOperation()
{
    return {.name = "ScatterElementsOperation",
            .param = &kParamTypeOf<ScatterElements>,
            .inputs = {{"x"}, {.name = "indices", .isIndex = true}, {"updates"}},
            .inferShape = InferShape,
            .kernels = {{"ScatterElementsKernel", &kLanes, {}, ScatterOnCpu, nullptr},
                        {"ScatterElementsSortedKernel",
                         &kSorted,
                         {},
                         nullptr,
                         MKI_CUDA_KERNEL((Scatter<CopyViewOnCuda, UpdateSortedOnCuda>))}}};
}

} // namespace AsdOps

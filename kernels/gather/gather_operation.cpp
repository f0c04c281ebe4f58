#include "asdops/params/gather.h"
#include "kernels/common/shapes.h"
#include "kernels/gather/gather/gather_kernels.h"
#include "mki/operation.h"

namespace AsdOps {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &x = launch.GetInDesc(0);
    const TensorDesc &indices = launch.GetInDesc(1);
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, 1, "indices", kIndexDtypes));
    MKI_ASSIGN_OR_RETURN(const size_t axis, ResolveAxis(launch.GetParam<OpParam::Gather>().axis, x.Rank()));
    Dims dims(x.dims.begin(), x.dims.begin() + axis);
    for (const int64_t extent : indices.dims) {
        dims.push_back(extent);
    }
    for (size_t later = axis + 1; later < x.Rank(); ++later) {
        dims.push_back(x.dims[later]);
    }
    shapes.push_back({x.dtype, dims});
    return {};
}

constexpr Promises kPromises = {kOwnPromises, Promise::BATCH_INVARIANT};
constexpr KernelFamily kRuns = {"runs", CheckGatherRuns, GatherTiling, sizeof(GatherTilingData), kPromises};
constexpr KernelFamily kStrided = {
    "strided", nullptr, GatherStridedTiling, sizeof(GatherTilingData), {kPromises, Promise::STRIDED}};

} // namespace

OperationSpec GatherOperation()
{
    return {.name = "GatherOperation",
            .param = &kParamTypeOf<OpParam::Gather>,
            .inputs = {{"x"}, {"indices"}},
            .inferShape = InferShape,
            .kernels = {{"GatherKernel", &kRuns, {}, GatherRunsOnCpu, MKI_CUDA_KERNEL(GatherOnCuda)},
                        {"GatherStridedKernel", &kStrided, {}, GatherStridedOnCpu, MKI_CUDA_KERNEL(GatherOnCuda)}}};
}

} // namespace AsdOps

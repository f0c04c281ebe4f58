#include "asdops/params/merge_attention.h"
#include "kernels/common/shapes.h"
#include "kernels/merge_attention/merge/tiling/merge_tiling.h"
#include "mki/operation.h"

namespace AsdOps::MergeAttentionOp {
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const TensorDesc &y = launch.GetInDesc(Y);
    if (y.Rank() != 4) {
        return InvalidArgument("y has dims ", y.dims, ", needs [P, T, H, Dv]");
    }
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, LSE, "lse", TENSOR_DTYPE_FLOAT, {y.dims.begin(), y.dims.end() - 1},
                                     "those of y but the last"));
    shapes.push_back({y.dtype, {y.dims.begin() + 1, y.dims.end()}});
    shapes.push_back({TENSOR_DTYPE_FLOAT, {y.dims[1], y.dims[2]}});
    return {};
}

constexpr KernelFamily kMerge =
    Family<MergeTilingData>("merge", nullptr, MergeTiling, {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT});

} // namespace

OperationSpec MergeAttentionOperation()
{
    return {
        .name = "MergeAttentionOperation",
        .param = &kParamTypeOf<OpParam::MergeAttention>,
        .inputs = {{"y"}, {"lse"}},
        .inferShape = InferShape,
        .kernels = {
            {"MergeAttentionKernel", &kMerge, {.inputs = {kFloatDtypes}}, MergeOnCpu, MKI_CUDA_KERNEL(MergeOnCuda)}}};
}

} // namespace AsdOps::MergeAttentionOp

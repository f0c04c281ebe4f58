#include "asdops/params/attention.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/attention/kernels.h"
#include "kernels/shared/attention/problem.h"
#include "mki/operation.h"

namespace AsdOps::AttentionOp {
using namespace Attention;
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const Dims &q = launch.GetInDesc(ATTENTION_Q).dims;
    const Dims &k = launch.GetInDesc(ATTENTION_K).dims;
    const Dims &v = launch.GetInDesc(ATTENTION_V).dims;
    if (q.size() != 4 || k.size() != 4 || v.size() != 4 || q[0] != k[0]) {
        return InvalidArgument("q, k and v have dims ", q, ", ", k, " and ", v,
                               ", need [B, H, Sq, D], [B, Hk, Sk, D] and [B, Hk, Sk, Dv]");
    }
    MKI_RETURN_IF_ERROR(InferAttention(launch, "k", "v", shapes));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, kDenseInputs.mask, "mask", {TENSOR_DTYPE_BOOL, kFloatDtypes}));
    const Dims scores = {q[0], q[1], q[2], k[2]};
    if (launch.HasInTensor(kDenseInputs.mask) && !BroadcastsTo(launch.GetInDesc(kDenseInputs.mask).dims, scores)) {
        return InvalidArgument("mask has dims ", launch.GetInDesc(kDenseInputs.mask).dims,
                               ", which do not broadcast to those of the scores, ", scores);
    }
    return {};
}

} // namespace

OperationSpec AttentionOperation()
{
    return {.name = "AttentionOperation",
            .param = &kParamTypeOf<OpParam::Attention>,
            .inputs = {{"q"}, {"k"}, {"v"}, {"mask", true}, {"sinks", true}},
            .inferShape = InferShape,
            .kernels = AttentionEntries("Attention")};
}

} // namespace AsdOps::AttentionOp

#include "asdops/params/ragged_attention.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/attention/kernels.h"
#include "kernels/shared/attention/problem.h"
#include "mki/operation.h"

namespace AsdOps::RaggedAttentionOp {
using namespace Attention;
using namespace Mki;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const Dims &q = launch.GetInDesc(ATTENTION_Q).dims;
    const Dims &k = launch.GetInDesc(ATTENTION_K).dims;
    const Dims &v = launch.GetInDesc(ATTENTION_V).dims;
    const Dims &starts = launch.GetInDesc(kRaggedInputs.queryStarts).dims;
    if (q.size() != 3 || k.size() != 3 || v.size() != 3 || starts.size() != 1 || starts[0] == 0) {
        return InvalidArgument("q, k, v and queryStarts have dims ", q, ", ", k, ", ", v, " and ", starts,
                               ", need [T, H, D], [Tk, Hk, D], [Tk, Hk, Dv] and [B + 1]");
    }
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, kRaggedInputs.queryStarts, "queryStarts", kIndexDtypes));
    MKI_RETURN_IF_ERROR(
        ExpectTensor(launch, kRaggedInputs.keyStarts, "keyStarts", kIndexDtypes, starts, "those of queryStarts"));
    return InferAttention(launch, "k", "v", shapes);
}

} // namespace

OperationSpec RaggedAttentionOperation()
{
    return {.name = "RaggedAttentionOperation",
            .param = &kParamTypeOf<OpParam::RaggedAttention>,
            .inputs = {{"q"},
                       {"k"},
                       {"v"},
                       {.name = "queryStarts", .isIndex = true},
                       {.name = "keyStarts", .isOptional = true, .isIndex = true},
                       {"sinks", true},
                       {.name = "keyRanges", .isOptional = true, .isIndex = true}},
            .inferShape = InferShape,
            .kernels = AttentionEntries("RaggedAttention")};
}

} // namespace AsdOps::RaggedAttentionOp

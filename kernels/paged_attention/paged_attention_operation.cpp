#include "asdops/params/paged_attention.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/attention/kernels.h"
#include "kernels/shared/attention/problem.h"
#include "mki/operation.h"

namespace AsdOps {
using namespace Mki;
namespace {

Status CheckSequences(const LaunchParam &launch)
{
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, ATTENTION_PAGE_TABLE, "pageTable", kIndexDtypes));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, ATTENTION_QUERY_STARTS, "queryStarts", kIndexDtypes));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, ATTENTION_KV_LENGTHS, "kvLengths", kIndexDtypes));
    const Dims &table = launch.GetInDesc(ATTENTION_PAGE_TABLE).dims;
    const Dims &starts = launch.GetInDesc(ATTENTION_QUERY_STARTS).dims;
    const Dims &lengths = launch.GetInDesc(ATTENTION_KV_LENGTHS).dims;
    if (table.size() != 2 || starts.size() != 1 || lengths.size() != 1 || starts[0] - 1 != table[0] ||
        lengths[0] != table[0]) {
        return InvalidArgument("pageTable, queryStarts and kvLengths have dims ", table, ", ", starts, " and ", lengths,
                               ", need [B, n], [B + 1] and [B]");
    }
    return {};
}

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const Dims &q = launch.GetInDesc(ATTENTION_Q).dims;
    const Dims &k = launch.GetInDesc(ATTENTION_K).dims;
    const Dims &v = launch.GetInDesc(ATTENTION_V).dims;
    if (q.size() != 3 || k.size() != 4 || v.size() != 4) {
        return InvalidArgument("q, kCache and vCache have dims ", q, ", ", k, " and ", v,
                               ", need [T, H, D], [pages, pageSize, Hk, D] and [pages, pageSize, Hk, Dv]");
    }
    MKI_RETURN_IF_ERROR(CheckAttentionInputs(launch, "kCache", "vCache"));
    MKI_RETURN_IF_ERROR(CheckSequences(launch));
    if (const int64_t window = launch.GetParam<OpParam::PagedAttention>().window; window < 0) {
        return InvalidArgument("window is ", window, ", needs 1 or more, or 0 for none");
    }
    shapes.push_back({launch.GetInDesc(ATTENTION_Q).dtype, {q[0], q[1], v[3]}});
    return {};
}

} // namespace

OperationSpec PagedAttentionOperation()
{
    return {.name = "PagedAttentionOperation",
            .param = &kParamTypeOf<OpParam::PagedAttention>,
            .inputs = {{"q"},
                       {"kCache"},
                       {"vCache"},
                       {.name = "pageTable", .isIndex = true},
                       {.name = "queryStarts", .isIndex = true},
                       {.name = "kvLengths", .isIndex = true}},
            .inferShape = InferShape,
            .kernels = AttentionRows("PagedAttention")};
}

} // namespace AsdOps

#include "asdops/params/paged_attention.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/attention/kernels.h"
#include "kernels/shared/attention/problem.h"
#include "mki/operation.h"
#include "mki/paged_cache.h"

namespace AsdOps::PagedAttentionOp {
using namespace Attention;
using namespace Mki;
namespace {

Status CheckSequences(const LaunchParam &launch)
{
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, kPagedInputs.pageTable, "pageTable", kIndexDtypes));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, kPagedInputs.queryStarts, "queryStarts", kIndexDtypes));
    MKI_RETURN_IF_ERROR(ExpectDtype(launch, kPagedInputs.kvLengths, "kvLengths", kIndexDtypes));
    const Dims &table = launch.GetInDesc(kPagedInputs.pageTable).dims;
    const Dims &starts = launch.GetInDesc(kPagedInputs.queryStarts).dims;
    const Dims &lengths = launch.GetInDesc(kPagedInputs.kvLengths).dims;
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
    MKI_RETURN_IF_ERROR(InferAttention(launch, "kCache", "vCache", shapes));
    MKI_RETURN_IF_ERROR(CheckSequences(launch));
    if (const int64_t window = launch.GetParam<OpParam::PagedAttention>().window; window < 0) {
        return InvalidArgument("window is ", window, ", needs 1 or more, or 0 for none");
    }
    if (launch.GetParam<OpParam::PagedAttention>().window != 0 && launch.HasInTensor(kPagedInputs.keyRanges)) {
        return InvalidArgument("window is set beside keyRanges; put the window into the ranges");
    }
    return {};
}

Result<PageSelection> SelectAttended(const LaunchParam &launch, IntegerReader read)
{
    const auto &param = launch.GetParam<OpParam::PagedAttention>();
    const int64_t tokens = launch.GetInDesc(ATTENTION_Q).dims[0];
    const int64_t pageSize = std::max<int64_t>(launch.GetInDesc(ATTENTION_K).dims[1], 1);
    const int64_t tableWidth = launch.GetInDesc(kPagedInputs.pageTable).dims[1];
    MKI_ASSIGN_OR_RETURN(const std::vector<int64_t> table, read(kPagedInputs.pageTable));
    MKI_ASSIGN_OR_RETURN(const std::vector<int64_t> queryStarts, read(kPagedInputs.queryStarts));
    MKI_ASSIGN_OR_RETURN(const std::vector<int64_t> kvLengths, read(kPagedInputs.kvLengths));

    PageSelection selection = {.addresses = std::vector<int64_t>(table.size())};
    PageRenumbering renumber(launch.GetInDesc(ATTENTION_K).dims[0], selection.pages);
    for (int64_t sequence = 0; sequence < std::ssize(kvLengths); ++sequence) {
        const int64_t queries = std::clamp<int64_t>(queryStarts[sequence + 1], 0, tokens) -
                                std::clamp<int64_t>(queryStarts[sequence], 0, tokens);
        const int64_t keys = queries > 0 ? std::clamp<int64_t>(kvLengths[sequence], 0, tableWidth * pageSize) : 0;
        const int64_t seenByFirstQuery = std::max<int64_t>(param.causal ? keys - queries + 1 : keys, 0);
        const int64_t firstKey = param.window != 0 ? std::max<int64_t>(seenByFirstQuery - param.window, 0) : 0;
        for (int64_t entry = firstKey / pageSize; entry * pageSize < keys; ++entry) {
            selection.addresses[sequence * tableWidth + entry] = renumber(table[sequence * tableWidth + entry]);
        }
    }
    return selection;
}

constexpr size_t kCaches[] = {ATTENTION_K, ATTENTION_V, kPagedInputs.kScales, kPagedInputs.vScales};
constexpr PagedCache kCache = {kCaches, kPagedInputs.pageTable, false, SelectAttended};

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
                       {.name = "kvLengths", .isIndex = true},
                       {"sinks", true},
                       {.name = "keyRanges", .isOptional = true, .isIndex = true},
                       {"kScales", true},
                       {"vScales", true}},
            .inferShape = InferShape,
            .kernels = AttentionEntries("PagedAttention"),
            .pagedCache = &kCache};
}

} // namespace AsdOps::PagedAttentionOp

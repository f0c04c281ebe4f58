#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "asdops/params/paged_attention.h"
#include "test_utils/ops/shared/attention_cost.h"
#include "test_utils/ops/shared/index_lists.h"
#include "test_utils/ops/shared/product_workloads.h"

namespace Mki::Test::PagedAttentionOp {
using namespace ProductWorkloads;
namespace {

using AsdOps::OpParam::PagedAttention;

// The sequences are ragged, and their pages lie in any order.
DrawnCall DrawWorkload(ShapeSource &source)
{
    const Heads heads(source);
    const int64_t queries = heads.DrawQueries(source);
    const int64_t pageSize = source.AtMost(heads.keys, {16, 16, 64, 256});
    const int64_t pagesEach = (heads.keys + pageSize - 1) / pageSize;
    std::vector<int64_t> table(heads.sequences * pagesEach);
    std::iota(table.begin(), table.end(), 0);
    for (int64_t i = 1; i < std::ssize(table); ++i) {
        std::swap(table[i], table[source.Integer(0, i)]);
    }
    std::vector<int64_t> starts = {0};
    std::vector<int64_t> lengths;
    for (int64_t i = 0; i < heads.sequences; ++i) {
        starts.push_back(starts.back() + queries);
        lengths.push_back(i == 0 ? heads.keys : source.Integer(queries, heads.keys));
    }
    const TensorSpec cache = source.Dense({std::ssize(table), pageSize, heads.ofKeys, heads.size}, -1, 1);
    DrawnCall call = {PagedAttention{},
                      {source.Dense({starts.back(), heads.ofQueries, heads.size}, -1, 1), cache, cache,
                       IndexList(table, TENSOR_DTYPE_INT32, {heads.sequences, pagesEach}), IndexList(starts),
                       IndexList(lengths)},
                      StrCat(heads.Describe(queries), ", pages of ", pageSize)};
    if (source.OneIn(4)) {
        call.inputs[1] =
            call.inputs[2] = {{.dtype = TENSOR_DTYPE_INT8, .dims = cache.desc.dims}, RandomSource{-127, 127}};
        call.inputs.resize(8);
        call.inputs.resize(10, {{.dtype = TENSOR_DTYPE_FLOAT, .dims = {std::ssize(table), pageSize, heads.ofKeys}},
                                RandomSource{0.002, 0.008}});
        call.description += " in int8";
    }
    return call;
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 3, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(PagedAttentionOperation, .accuracy = Always<Accuracy::WEIGHTED_MEAN>, .adjustCost = CountAttention,
                   .coldInputs = {"kCache", "vCache", "kScales", "vScales"}, .workloads = Workloads)

} // namespace Mki::Test::PagedAttentionOp

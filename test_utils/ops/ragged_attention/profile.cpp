#include <vector>

#include "asdops/params/ragged_attention.h"
#include "test_utils/ops/shared/attention_cost.h"
#include "test_utils/ops/shared/index_lists.h"
#include "test_utils/ops/shared/product_workloads.h"

namespace Mki::Test::RaggedAttentionOp {
using namespace ProductWorkloads;
namespace {

// Sentences of an encoder.
DrawnCall DrawWorkload(ShapeSource &source)
{
    const int64_t size = source.OneOf({32, 64});
    const int64_t heads = source.AtMost(source.Elements() / size / 32, {1, 6, 12});
    const int64_t longest = source.OneOf({32, 128, 512});
    const int64_t tokens = std::min(TimesIn(source.Elements(), 3 * heads * size),
                                    TimesIn(MaxMultiplyAdds(source.Dtype()), heads * size * longest));
    std::vector<int64_t> starts = {0};
    while (starts.back() < tokens) {
        starts.push_back(std::min(starts.back() + source.Integer(4, longest), tokens));
    }
    const TensorSpec x = source.Dense({tokens, heads, size}, -1, 1);
    return {AsdOps::OpParam::RaggedAttention{},
            {x, x, x, IndexList(starts)},
            StrCat(tokens, " tokens in ", starts.size() - 1, " sequences, ", heads, " heads of ", size)};
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 1, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(RaggedAttentionOperation, .accuracy = Always<Accuracy::WEIGHTED_MEAN>, .adjustCost = CountAttention,
                   .workloads = Workloads)

} // namespace Mki::Test::RaggedAttentionOp

#include <vector>

#include "asdops/params/attention.h"
#include "test_utils/ops/shared/attention_cost.h"
#include "test_utils/ops/shared/product_workloads.h"

namespace Mki::Test::AttentionOp {
using namespace ProductWorkloads;
namespace {

using AsdOps::OpParam::Attention;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const Heads heads(source);
    const int64_t queries = heads.DrawQueries(source);
    const bool isTokenMajor = source.OneIn(2); // as a projection leaves it
    const auto operand = [&](int64_t count, int64_t length) {
        TensorSpec spec = source.Dense({heads.sequences, count, length, heads.size}, -1, 1);
        if (isTokenMajor) {
            spec.desc.strides = {length * count * heads.size, heads.size, count * heads.size, 1};
        }
        return spec;
    };
    const bool isCausal = source.OneIn(2);
    const bool hasMask = !isCausal && source.OneIn(2);
    const TensorSpec k = operand(heads.ofKeys, heads.keys);
    return {Attention{.causal = isCausal},
            {operand(heads.ofQueries, queries), k, k, hasMask ? source.Dense({queries, heads.keys}) : TensorSpec()},
            StrCat(heads.Describe(queries), isTokenMajor ? ", transposed" : "", isCausal ? ", causal" : "",
                   hasMask ? ", masked" : "")};
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 3, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(AttentionOperation, .accuracy = Always<Accuracy::WEIGHTED_MEAN>, .adjustCost = CountAttention,
                   .workloads = Workloads)

} // namespace Mki::Test::AttentionOp

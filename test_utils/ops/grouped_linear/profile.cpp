#include <optional>
#include <set>
#include <vector>

#include "asdops/params/grouped_linear.h"
#include "kernels/common/tensor_view.h"
#include "test_utils/ops/shared/product_workloads.h"

namespace Mki::Test::GroupedLinearOp {
using namespace ProductWorkloads;
namespace {

using AsdOps::OpParam::PackWeight;

DrawnCall DrawWorkload(ShapeSource &source, PackWeight packing)
{
    const int64_t experts = source.AtMost(source.Elements() / 1024, {2, 8, 32});
    const int64_t k = experts == 32 ? 8 : 2;
    const Dims matrix = ShapeOfWeight(source, TimesIn(source.Elements(), experts));
    const int64_t tokens = std::min<int64_t>(RowsAgainst(source, k * matrix[0] * matrix[1]), 2048);
    TensorSpec weight = source.Dense({experts, matrix[0], matrix[1]}, -1, 1);
    weight.pack = packing;
    const bool adds = source.OneIn(2);
    return {AsdOps::OpParam::GroupedLinear{},
            {source.Dense(adds ? Dims{tokens, k, matrix[1]} : Dims{tokens, matrix[1]}, -1, 1),
             weight,
             source.Indices({tokens, k}, experts),
             {},
             adds ? source.Dense({tokens, k}, 0, 1) : TensorSpec()},
            StrCat(tokens, " tokens by ", k, " of ", Describe(weight.desc.dims), adds ? ", added up" : "")};
}

std::vector<Workload> Workloads()
{
    return {
        {"NATIVE", kFloatDtypes, 1, [](ShapeSource &source) { return DrawWorkload(source, {}); }},
        {"INT4", kFloatDtypes, 1, [](ShapeSource &source) { return DrawWorkload(source, {PackWeight::PACK_INT4}); }}};
}

// Only the experts that were chosen are read.
void CountChosen(const GoldenContext &context, Cost &cost)
{
    const TensorDesc &weight = context.hostInTensors[1].desc;
    const Tensor &experts = context.hostInTensors[2];
    std::set<int64_t> chosen;
    for (int64_t i = 0; i < experts.Numel(); ++i) {
        const int64_t expert =
            AsdOps::TensorView::Of(experts).Index(i / experts.desc.dims[1], i % experts.desc.dims[1]);
        if (expert >= 0 && expert < weight.dims[0]) {
            chosen.insert(expert);
            cost.multiplyAdds += weight.dims[1] * weight.dims[2];
        }
    }
    cost.bytesRead -=
        DistinctBytes(weight) / std::max<int64_t>(weight.dims[0], 1) * (weight.dims[0] - std::ssize(chosen));
    cost.factors = FactorsOf(context.hostInTensors[0].desc, weight);
}

} // namespace

MKI_EXPORT_PROFILE(GroupedLinearOperation, .accuracy = Always<Accuracy::SUM>, .adjustCost = CountChosen,
                   .coldInputs = {"weight"}, .workloads = Workloads)

} // namespace Mki::Test::GroupedLinearOp

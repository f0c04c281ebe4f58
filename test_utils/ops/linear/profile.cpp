#include <optional>
#include <vector>

#include "asdops/params/linear.h"
#include "asdops/params/pack_weight.h"
#include "test_utils/ops/shared/product_workloads.h"

namespace Mki::Test::LinearOp {
using namespace ProductWorkloads;
namespace {

using AsdOps::OpParam::Linear;
using AsdOps::OpParam::PackWeight;

DrawnCall DrawWorkload(ShapeSource &source, const TensorSpec &weight)
{
    const Dims dims = weight.CallDesc().dims;
    const TensorSpec x = source.Dense({RowsAgainst(source, dims[0] * dims[1]), dims[1]}, -1, 1);
    const bool hasBias = source.OneIn(3);
    return {Linear{},
            {x, weight, hasBias ? source.Dense({dims[0]}) : TensorSpec()},
            StrCat(Describe(x), " by weights ", Describe(dims), hasBias ? " with a bias" : "")};
}

std::vector<Workload> Workloads()
{
    const auto linear = [](std::optional<PackWeight> pack) {
        return [pack](ShapeSource &source) {
            TensorSpec weight = source.Dense(ShapeOfWeight(source, source.Elements()), -1, 1);
            weight.pack = pack;
            return DrawWorkload(source, weight);
        };
    };
    std::vector<Workload> workloads = {{"UNPACKED", kFloatDtypes, 2, linear(std::nullopt)},
                                       {"NATIVE", kFloatDtypes, 2, linear(PackWeight{PackWeight::PACK_NATIVE})},
                                       {"INT8", kFloatDtypes, 1, linear(PackWeight{PackWeight::PACK_INT8})},
                                       {"INT4", kFloatDtypes, 1, linear(PackWeight{PackWeight::PACK_INT4})}};
    for (const FormatInfo &info : kFormatInfos) {
        if (info.IsImported()) {
            workloads.push_back(
                {std::string(info.name), TENSOR_DTYPE_FLOAT, 1, [format = info.format](ShapeSource &source) {
                     return DrawWorkload(source, DrawImportedWeight(source, format));
                 }});
        }
    }
    return workloads;
}

void CountProducts(const GoldenContext &context, Cost &cost)
{
    const TensorDesc &x = context.hostInTensors[0].desc;
    cost.multiplyAdds = context.hostOutTensors[0].Numel() * x.dims.back();
    cost.factors = FactorsOf(x, context.hostInTensors[1].desc);
}

} // namespace

MKI_EXPORT_PROFILE(LinearOperation, .accuracy = Always<Accuracy::SUM>, .adjustCost = CountProducts,
                   .coldInputs = {"weight"}, .workloads = Workloads)

} // namespace Mki::Test::LinearOp

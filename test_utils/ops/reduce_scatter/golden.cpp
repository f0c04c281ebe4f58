#include <vector>

#include "asdops/params/reduce_scatter.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/ops/shared/collective_golden.h"

namespace Mki::Test::ReduceScatterOp {
using namespace CollectiveGoldens;
namespace {

using AsdOps::OpParam::ReduceScatter;

Status ReduceScatterGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<ReduceScatter>();
    MKI_ASSIGN_OR_RETURN(std::vector<at::Tensor> inputs, InputsOfRanks(context, param.ranks));
    for (at::Tensor &input : inputs) {
        const int64_t extent = input.size(param.axis) / param.ranks;
        input = input.narrow(param.axis, param.ranks == 1 ? 0 : JobRank() * extent, extent);
    }
    return ExpectCombined(context, param.reduceType, inputs);
}

} // namespace

MKI_EXPORT_REFERENCE(ReduceScatterOperation, .golden = &ReduceScatterGolden)

} // namespace Mki::Test::ReduceScatterOp

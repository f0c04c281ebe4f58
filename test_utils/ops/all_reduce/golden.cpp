#include <vector>

#include "asdops/params/all_reduce.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/ops/shared/collective_golden.h"

namespace Mki::Test::AllReduceOp {
using namespace CollectiveGoldens;
namespace {

using AsdOps::OpParam::AllReduce;

Status AllReduceGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<AllReduce>();
    MKI_ASSIGN_OR_RETURN(const std::vector<at::Tensor> inputs, InputsOfRanks(context, param.ranks));
    MKI_ASSIGN_OR_RETURN(const std::vector<HostTensor> outputs, FromEveryRank(context.hostOutTensors[0], param.ranks));
    MKI_RETURN_IF_ERROR(ExpectCombined(context, param.reduceType, inputs));
    return CompareTensors(context.hostOutTensors[0], outputs[0], {.signedZeros = true}).At("against rank 0's output");
}

} // namespace

MKI_EXPORT_REFERENCE(AllReduceOperation, .golden = &AllReduceGolden)

} // namespace Mki::Test::AllReduceOp

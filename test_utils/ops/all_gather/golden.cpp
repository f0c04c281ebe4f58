#include <ATen/ops/cat.h>

#include <vector>

#include "asdops/params/all_gather.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/ops/shared/collective_golden.h"

namespace Mki::Test::AllGatherOp {
using namespace CollectiveGoldens;
namespace {

using AsdOps::OpParam::AllGather;

Status AllGatherGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<AllGather>();
    MKI_ASSIGN_OR_RETURN(const std::vector<at::Tensor> inputs, InputsOfRanks(context, param.ranks));
    return ExpectOutput(context, 0, at::cat(inputs, param.axis));
}

} // namespace

MKI_EXPORT_REFERENCE(AllGatherOperation, .golden = &AllGatherGolden)

} // namespace Mki::Test::AllGatherOp

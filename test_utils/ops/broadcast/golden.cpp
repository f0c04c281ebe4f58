#include <vector>

#include "asdops/params/broadcast.h"
#include "test_utils/harness/ranks.h"
#include "test_utils/ops/shared/collective_golden.h"

namespace Mki::Test::BroadcastOp {
using namespace CollectiveGoldens;
namespace {

using AsdOps::OpParam::Broadcast;

Status BroadcastGolden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Broadcast>();
    MKI_ASSIGN_OR_RETURN(const std::vector<at::Tensor> inputs, InputsOfRanks(context, param.ranks));
    return ExpectOutput(context, 0, inputs[param.root]);
}

} // namespace

MKI_EXPORT_REFERENCE(BroadcastOperation, .golden = &BroadcastGolden)

} // namespace Mki::Test::BroadcastOp

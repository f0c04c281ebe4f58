#include "test_utils/profile.h"
#include "asdops/params/all_reduce.h"

namespace Mki::Test::AllReduceOp {
namespace {

Accuracy AccuracyOf(const Any &param)
{
    const bool adds = param.Get<AsdOps::OpParam::AllReduce>().reduceType == AsdOps::OpParam::AllReduce::REDUCE_SUM;
    return adds ? Accuracy::SUM : Accuracy::EXTREME;
}

} // namespace

MKI_EXPORT_PROFILE(AllReduceOperation, .accuracy = AccuracyOf)

} // namespace Mki::Test::AllReduceOp

#include "test_utils/profile.h"
#include "asdops/params/all_reduce.h"
#include "asdops/params/reduce_scatter.h"

namespace Mki::Test::ReduceScatterOp {
namespace {

Accuracy AccuracyOf(const Any &param)
{
    const bool adds = param.Get<AsdOps::OpParam::ReduceScatter>().reduceType == AsdOps::OpParam::AllReduce::REDUCE_SUM;
    return adds ? Accuracy::SUM : Accuracy::EXTREME;
}

} // namespace

MKI_EXPORT_PROFILE(ReduceScatterOperation, .accuracy = AccuracyOf)

} // namespace Mki::Test::ReduceScatterOp

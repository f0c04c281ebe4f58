#include <vector>

#include "asdops/params/cumsum.h"
#include "test_utils/profile.h"

namespace Mki::Test::CumsumOp {
namespace {

using AsdOps::OpParam::Cumsum;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape(), -1, 1);
    const Cumsum param = {source.Axis(x.desc.dims), source.OneIn(6), source.OneIn(6)};
    return {param,
            {x},
            StrCat(Describe(x), ", axis ", param.axis, param.exclusive ? ", exclusive" : "",
                   param.reverse ? ", reverse" : "")};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 3, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(CumsumOperation, .accuracy = Always<Accuracy::SUM>, .workloads = Workloads)

} // namespace Mki::Test::CumsumOp

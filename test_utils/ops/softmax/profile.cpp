#include <vector>

#include "asdops/params/softmax.h"
#include "test_utils/profile.h"

namespace Mki::Test::SoftmaxOp {
namespace {

using AsdOps::OpParam::Softmax;

template <bool IsLog> DrawnCall DrawWorkload(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape(), -8, 8);
    const int64_t axis = source.Axis(x.desc.dims);
    return {Softmax{axis, IsLog}, {x}, StrCat(Describe(x), ", axis ", axis)};
}

std::vector<Workload> Workloads()
{
    return {{"", kFloatDtypes, 3, DrawWorkload<false>}, {"LOG", kFloatDtypes, 2, DrawWorkload<true>}};
}

} // namespace

MKI_EXPORT_PROFILE(SoftmaxOperation, .accuracy = Always<Accuracy::SUM>, .workloads = Workloads)

} // namespace Mki::Test::SoftmaxOp

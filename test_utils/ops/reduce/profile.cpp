#include <vector>

#include "asdops/params/reduce.h"
#include "test_utils/profile.h"

namespace Mki::Test::ReduceOp {
namespace {

using AsdOps::OpParam::Reduce;

DrawnCall DrawWorkload(ShapeSource &source, Reduce::ReduceType type)
{
    const TensorSpec x = source.View(source.Shape());
    Dims axes = {source.Axis(x.desc.dims)};
    if (type != Reduce::REDUCE_ARGMAX && type != Reduce::REDUCE_ARGMIN && source.OneIn(3)) {
        const int64_t kept = source.Integer(-1, std::ssize(x.desc.dims) - 1); // as a batch norm's channels, or none
        axes.clear();
        for (int64_t axis = 0; axis < std::ssize(x.desc.dims); ++axis) {
            if (axis != kept || x.desc.Rank() == 1) {
                axes.push_back(axis);
            }
        }
    }
    return {Reduce{type, axes}, {x}, StrCat(Describe(x), ", axes ", axes)};
}

std::vector<Workload> Workloads() { return EachFunction<Reduce::ReduceType>(kRealDtypes, 2, DrawWorkload); }

Accuracy AccuracyOf(const Any &param)
{
    const Reduce::ReduceType type = param.Get<Reduce>().reduceType;
    return type == Reduce::REDUCE_SUM || type == Reduce::REDUCE_MEAN ? Accuracy::SUM : Accuracy::EXTREME;
}

} // namespace

MKI_EXPORT_PROFILE(ReduceOperation, .accuracy = AccuracyOf, .workloads = Workloads)

} // namespace Mki::Test::ReduceOp

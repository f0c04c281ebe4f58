#include <vector>

#include "asdops/params/norm.h"
#include "test_utils/profile.h"

namespace Mki::Test::NormOp {
namespace {

using AsdOps::OpParam::Norm;

template <Norm::NormType Type> DrawnCall DrawWorkload(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape(2));
    const TensorSpec row = source.Dense({x.desc.dims.back()}, -1, 1);
    DrawnCall call = {Norm{Type}, {x, row, Type == Norm::LAYER_NORM ? row : TensorSpec()}, Describe(x)};
    if (source.OneIn(3)) {
        call.inputs.push_back(source.Dense(x.desc.dims));
        call.description += " with a residual";
    }
    return call;
}

std::vector<Workload> Workloads()
{
    return {{"RMS", kFloatDtypes, 2, DrawWorkload<Norm::RMS_NORM>},
            {"LAYER", kFloatDtypes, 2, DrawWorkload<Norm::LAYER_NORM>}};
}

} // namespace

MKI_EXPORT_PROFILE(NormOperation, .accuracy = Always<Accuracy::SUM>, .workloads = Workloads)

} // namespace Mki::Test::NormOp

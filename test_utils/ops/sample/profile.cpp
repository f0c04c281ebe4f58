#include <vector>

#include "asdops/params/sample.h"
#include "test_utils/ops/shared/draw_workloads.h"

namespace Mki::Test::SampleOp {
using namespace DrawWorkloads;
namespace {

DrawnCall DrawWorkload(ShapeSource &source)
{
    const Dims dims = ShapeOfChoices(source, 256);
    DrawnCall call = {AsdOps::OpParam::Sample{}, {source.Dense(dims, -10, 10)}, Describe(dims)};
    const auto addSetting = [&](const char *name, TensorDType dtype, bool isUsed, Scalar value) {
        call.inputs.push_back(isUsed ? TensorSpec{{.dtype = dtype, .dims = {dims[0]}}, FillSource{value}}
                                     : TensorSpec());
        if (isUsed) {
            call.description += StrCat(", ", name, " ", value);
        }
    };
    const bool isGreedy = source.OneIn(6);
    addSetting("temperature", TENSOR_DTYPE_FLOAT, true, isGreedy ? 0 : source.OneOf({0.7, 1.0}));
    addSetting("top-k", TENSOR_DTYPE_INT32, !isGreedy && source.OneIn(2), 50);
    addSetting("top-p", TENSOR_DTYPE_FLOAT, !isGreedy && source.OneIn(2), 0.9);
    addSetting("min-p", TENSOR_DTYPE_FLOAT, !isGreedy && source.OneIn(4), 0.05);
    return call;
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 3, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(SampleOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::SampleOp

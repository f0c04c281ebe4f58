#include <algorithm>

#include "asdops/params/moe_route.h"
#include "test_utils/sample.h"

namespace Mki::Test::MoeRouteOp {
namespace {

using AsdOps::OpParam::MoeRoute;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims shape = source.Shape(2);
    MoeRoute param = {.scoring = source.Variant<MoeRoute::Scoring>(),
                      .renormalize = source.OneIn(2),
                      .scale = source.OneOf({1.0F, 2.5F}),
                      .groups = source.OneOf({1, 1, 3, 8})};
    const int64_t groupSize = std::max<int64_t>(shape[1] % 600 / param.groups, 1);
    const int64_t experts = groupSize * param.groups;
    const int64_t tokens = std::min<int64_t>(shape[0], source.GetTarget().IsCpu() ? 2000 : 9);
    param.keptGroups = source.Integer(1, param.groups);
    param.k = source.Extent(std::min<int64_t>(groupSize * param.keptGroups, source.OneIn(8) ? 40 : 8));
    Sample sample = {
        .param = param, .inputs = {AnyValues(dtype, {tokens, experts}), {}}, .dataError = ErrorCode::INVALID_ARGUMENT};
    if (source.OneIn(2)) {
        sample.inputs[1] = ValuesBetween(source.OneOf({dtype, TENSOR_DTYPE_FLOAT}), {experts}, -0.2, 0.2);
    }
    if (source.OneIn(3)) {
        sample.inputs.push_back(ValuesBetween(source.InputDtype(2, kIndexDtypes), {1}, 0, tokens));
        return sample;
    }
    return sample.BatchOnFirstAxis();
}

} // namespace

MKI_EXPORT_SAMPLES(MoeRouteOperation, DrawSample)

} // namespace Mki::Test::MoeRouteOp

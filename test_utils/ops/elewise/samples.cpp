#include "asdops/params/elewise.h"
#include "kernels/shared/pointwise/elewise_functions.h"
#include "test_utils/sample.h"

namespace Mki::Test::ElewiseOp {
namespace {

using AsdOps::OpParam::Elewise;

Sample DrawWithScalar(SampleSource &source, const Elewise &param)
{
    Sample sample = {.param = param};
    for (const size_t input : {0, 1}) {
        const TensorDType dtype = source.InputDtype(input);
        sample.inputs.push_back(
            ExtremeValues(dtype, dtype == TENSOR_DTYPE_FLOAT ? Dims() : source.Shape(source.Rank())));
    }
    return sample.BatchOnFirstAxis();
}

Sample DrawSample(SampleSource &source)
{
    Elewise param = {source.Variant<Elewise::ElewiseType>()};
    const size_t arity = AsdOps::Pointwise::kElewiseTraits[param.elewiseType].arity;
    if (const auto &dtypes = source.Row().signature.inputs; dtypes.size() == 2 && dtypes[0].bits != dtypes[1].bits) {
        return DrawWithScalar(source, param);
    }
    const TensorDType dtype = source.InputDtype(arity - 1);
    if (param.elewiseType == Elewise::ELEWISE_CAST) {
        param.outDtype = source.OutputDtype(0);
    }
    const Dims dims = source.Shape(source.Rank());
    Sample sample = {.param = param};
    for (size_t i = 0, whole = source.Index(arity); i < arity; ++i) {
        const bool isCondition = param.elewiseType == Elewise::ELEWISE_WHERE && i == 0;
        sample.inputs.push_back(
            ExtremeValues(isCondition ? TENSOR_DTYPE_BOOL : dtype, i == whole ? dims : source.BroadcastingTo(dims)));
    }
    if (param.elewiseType == Elewise::ELEWISE_DIV && kIndexDtypes.Contains(dtype)) {
        sample.inputs[1].spec.source = source.OneIn(2) ? RandomSource{1, 9} : RandomSource{-9, -1};
        sample.dataError = ErrorCode::INVALID_ARGUMENT;
    }
    return sample.BatchOnFirstAxis();
}

} // namespace

MKI_EXPORT_SAMPLES(ElewiseOperation, DrawSample)

} // namespace Mki::Test::ElewiseOp

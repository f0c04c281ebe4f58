#include "asdops/params/transpose.h"
#include "test_utils/sample.h"

namespace Mki::Test::TransposeOp {
namespace {

using AsdOps::OpParam::Transpose;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const Dims dims = source.Shape(source.Rank());
    const Dims perm = source.Permutation(dims.size());
    Transpose param;
    for (const int64_t axis : source.OneIn(4) ? Dims() : perm) {
        param.perm.push_back(source.EitherSign(axis, dims.size()));
    }
    Sample sample = {param, {ExtremeValues(dtype, dims)}};
    if (!dims.empty()) {
        sample.batch.inputs = {param.perm.empty() ? dims.size() - 1 : perm[0]};
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(TransposeOperation, DrawSample)

} // namespace Mki::Test::TransposeOp

#include "asdops/params/copy.h"
#include "test_utils/ops/shared/copy_samples.h"

namespace Mki::Test::CopyOp {
using namespace CopySamples;
namespace {

using AsdOps::OpParam::Copy;

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    return Sample{Copy{}, {InputFor(source, dtype, source.Shape(source.Rank()))}}.BatchOnFirstAxis();
}

} // namespace

MKI_EXPORT_SAMPLES(CopyOperation, DrawSample)

} // namespace Mki::Test::CopyOp

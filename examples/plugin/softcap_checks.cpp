// What `mki run`, `bench` and `check` need to know about a new operation: the right answer, its accuracy and its calls.
#include "kernels.h"
#include "test_utils/profile.h"
#include "test_utils/reference.h"
#include "test_utils/sample.h"

namespace Example {
using namespace Mki;
using namespace Mki::Test;
namespace {

Status Golden(const GoldenContext &context)
{
    const double cap = context.opDesc.specificParam.Get<Softcap>().cap;
    MKI_ASSIGN_OR_RETURN(const HostTensor x, RowMajor(context.hostInTensors[0]));
    std::vector<float> expected;
    for (const double value : StorageOf<float>(x)) {
        expected.push_back(static_cast<float>(cap * std::tanh(value / cap)));
    }
    return context.ExpectOutput(0, ViewOf(expected, x.desc.dims));
}

Sample Draw(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    Sample sample = {.param = Softcap{source.OneOf({0.5F, 30.0F})},
                     .inputs = {AnyValues(dtype, source.Shape(source.Rank()))}};
    return sample.BatchOnFirstAxis();
}

DrawnCall DrawWorkload(ShapeSource &source)
{
    const TensorSpec x = source.Dense(source.Shape());
    return {Softcap{30}, {x}, Describe(x)};
}

std::vector<Workload> Workloads() { return {{"", TENSOR_DTYPE_FLOAT, 3, DrawWorkload}}; }

} // namespace

MKI_EXPORT_REFERENCE(SoftcapOperation, .golden = &Golden)
MKI_EXPORT_SAMPLES(SoftcapOperation, Draw)
MKI_EXPORT_PROFILE(SoftcapOperation, .accuracy = Always<Accuracy::APPROXIMATE>, .workloads = Workloads)

} // namespace Example

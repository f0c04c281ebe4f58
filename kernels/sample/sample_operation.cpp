#include "asdops/params/sample.h"
#include "kernels/shared/sampling/tiling.h"
#include "mki/operation.h"

namespace AsdOps::SampleOp {
using namespace Mki;
using namespace Sampling;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const Dims &logits = launch.GetInDesc(kLogitsInput).dims;
    if (logits.size() != 2 || logits[1] == 0) {
        return InvalidArgument("logits have dims ", logits, ", need [B, V] with V above 0");
    }
    MKI_RETURN_IF_ERROR(CheckDrawInputs(launch, kSampleSettings));
    shapes.push_back({TENSOR_DTYPE_INT64, {logits[0]}});
    return {};
}

constexpr KernelFamily kSample = Family<DrawTilingData>("sample", CheckRowStreams<kSampleSettings + RNG>, DrawTiling,
                                                        {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT});

} // namespace

OperationSpec SampleOperation()
{
    return {
        .name = "SampleOperation",
        .param = &kParamTypeOf<OpParam::Sample>,
        .inputs = {{"logits"},
                   {"temperature", true},
                   {.name = "topK", .isOptional = true, .isIndex = true},
                   {"topP", true},
                   {"minP", true},
                   {"rng", true}},
        .inferShape = InferShape,
        .kernels = {{"SampleKernel", &kSample, {.inputs = {kFloatDtypes}}, DrawOnCpu, MKI_CUDA_KERNEL(DrawOnCuda)}}};
}

} // namespace AsdOps::SampleOp

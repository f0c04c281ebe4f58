#include "asdops/params/verify_draft.h"
#include "kernels/common/shapes.h"
#include "kernels/shared/sampling/tiling.h"
#include "mki/operation.h"

namespace AsdOps::VerifyDraftOp {
using namespace Mki;
using namespace Sampling;
namespace {

Status InferShape(const LaunchParam &launch, Shapes &shapes)
{
    const Dims &logits = launch.GetInDesc(kLogitsInput).dims;
    if (logits.size() != 3 || logits[1] == 0 || logits[2] == 0) {
        return InvalidArgument("logits have dims ", logits, ", need [B, n + 1, V] with V above 0");
    }
    const int64_t sequences = logits[0];
    const int64_t drafted = logits[1] - 1;
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, DRAFT, "draft", kIndexDtypes, {sequences, drafted},
                                     "a token for each row of logits but the last"));
    MKI_RETURN_IF_ERROR(
        ExpectTensor(launch, DRAFT_LENGTHS, "draftLengths", kIndexDtypes, {sequences}, "one for each sequence"));
    MKI_RETURN_IF_ERROR(ExpectTensor(launch, DRAFT_PROBS, "draftProbs", TENSOR_DTYPE_FLOAT,
                                     {sequences, drafted, logits[2]}, "a distribution for each drafted token"));
    MKI_RETURN_IF_ERROR(CheckDrawInputs(launch, kVerifySettings));
    shapes.push_back({TENSOR_DTYPE_INT64, {sequences, logits[1]}});
    shapes.push_back({TENSOR_DTYPE_INT64, {sequences}});
    return {};
}

constexpr KernelFamily kVerify = Family<DrawTilingData>("verify", CheckRowStreams<kVerifySettings + RNG>, DrawTiling,
                                                        {kOwnPromises, Promise::STRIDED, Promise::BATCH_INVARIANT});

} // namespace

OperationSpec VerifyDraftOperation()
{
    return {.name = "VerifyDraftOperation",
            .param = &kParamTypeOf<OpParam::VerifyDraft>,
            .inputs = {{"logits"},
                       {.name = "draft", .isIndex = true},
                       {.name = "draftLengths", .isOptional = true, .isIndex = true},
                       {"draftProbs", true},
                       {"temperature", true},
                       {.name = "topK", .isOptional = true, .isIndex = true},
                       {"topP", true},
                       {"minP", true},
                       {"rng", true}},
            .inferShape = InferShape,
            .kernels = {
                {"VerifyDraftKernel", &kVerify, {.inputs = {kFloatDtypes}}, DrawOnCpu, MKI_CUDA_KERNEL(DrawOnCuda)}}};
}

} // namespace AsdOps::VerifyDraftOp

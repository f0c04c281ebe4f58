#include <algorithm>

#include "asdops/params/verify_draft.h"
#include "test_utils/ops/shared/draw_samples.h"

namespace Mki::Test::VerifyDraftOp {
namespace {

// Drafts are accepted often over a few tokens, or if their probabilities are small.
Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const int64_t elements = source.Shape(1)[0];
    const int64_t rows = elements == 0 ? 0 : source.Integer(1, source.GetTarget().IsCpu() ? 4 : 2);
    const int64_t drafted = source.Integer(0, 3);
    const int64_t tokens = rows == 0 || source.OneIn(3) ? 2 : std::max<int64_t>(elements / rows / (drafted + 1), 1);
    const double likely = std::min(source.OneOf({2.0, 0.01}) / static_cast<double>(tokens), 1.0);
    Sample sample = {.param = AsdOps::OpParam::VerifyDraft{static_cast<uint32_t>(source.Integer(0, UINT32_MAX))},
                     .inputs = {ExtremeValues(dtype, {rows, drafted + 1, tokens}),
                                ValuesBetween(source.InputDtype(1, kIndexDtypes), {rows, drafted},
                                              source.OneIn(4) ? -1 : 0, tokens - 1),
                                source.OneIn(2) ? ValuesBetween(source.InputDtype(2, kIndexDtypes), {rows}, 0, drafted)
                                                : SampleInput(),
                                source.OneIn(2) ? ValuesBetween(TENSOR_DTYPE_FLOAT, {rows, drafted, tokens}, 0, likely)
                                                : SampleInput()},
                     .dataError = ErrorCode::INVALID_ARGUMENT};
    DrawSamples::AddSettings(source, rows, tokens, sample);
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(VerifyDraftOperation, DrawSample)

} // namespace Mki::Test::VerifyDraftOp

#include <cmath>
#include <limits>

#include "asdops/params/linear_attention.h"
#include "test_utils/ops/shared/slot_inputs.h"

namespace Mki::Test::LinearAttentionOp {
namespace {

// Whether an infinity ends as NaN depends on the order of a sum, so only NaN is planted.
SampleInput Between(TensorDType dtype, const Dims &dims, double low, double high)
{
    SampleInput input = ValuesBetween(dtype, dims, low, high);
    input.specials = {0.0, std::numeric_limits<double>::quiet_NaN()};
    return input;
}

Sample DrawSample(SampleSource &source)
{
    const TensorDType dtype = source.InputDtype(0);
    const bool isQuick = source.GetTarget().IsCpu() || source.WantsRealSizes();
    const bool isChunked = source.Row().family->name == "chunked";
    const int64_t elements = source.Shape(1)[0];
    int64_t longest = source.Extent(isQuick ? 40 : 10) + (isChunked ? 7 : 0);
    int64_t keyHeads = isQuick ? source.Integer(1, 2) : 1;
    const int64_t group = source.OneOf({1, 1, 2});
    const auto drawSize = [&](int64_t most) {
        return std::min(source.OneIn(2) ? source.OneOf<int64_t>({16, 64, 128, 256}) : source.Extent(most),
                        std::min(most, elements + 1));
    };
    int64_t keySize = drawSize(isQuick || source.OneIn(4) ? 256 : 32);
    int64_t valueSize = drawSize(isQuick ? 150 : 36);
    if (elements == 0) {
        *source.OneOf({&longest, &keyHeads, &keySize, &valueSize}) = 0;
    }
    const auto slots = SlotInputs::Draw(source, longest);
    const int64_t tokens = slots.Tokens();
    const int64_t heads = keyHeads * group;
    const AsdOps::OpParam::LinearAttention param = {!source.OneIn(3), source.OneIn(2),
                                                    source.OneIn(3) ? std::optional(-0.7F) : std::nullopt};
    const double ofKey = param.normalizeQk ? 4 : 1 / std::sqrt(keySize + 1); // longer keys would make the rule unstable
    SampleInput decay =
        Between(TENSOR_DTYPE_FLOAT, !isChunked && source.OneIn(3) ? Dims{tokens, heads, keySize} : Dims{tokens, heads},
                source.OneOf({-0.1, -2.0, -30.0}), 0);
    decay.specials.emplace_back(-std::numeric_limits<double>::infinity());
    Sample sample = {.param = param,
                     .inputs = {Between(dtype, {tokens, keyHeads, keySize}, -4, 4),
                                Between(dtype, {tokens, keyHeads, keySize}, -ofKey, ofKey),
                                Between(dtype, {tokens, heads, valueSize}, -4, 4), decay,
                                Between(TENSOR_DTYPE_FLOAT, {tokens, heads}, 0, 1),
                                Between(TENSOR_DTYPE_FLOAT, {slots.slots, heads, keySize, valueSize}, -1, 1)}};
    for (const TensorSpec &spec : slots.Specs(source.InputDtype(6, kIndexDtypes))) {
        sample.inputs.push_back({spec});
    }
    // No axis counts sequences, so the sweep uses the heads as its batch. tests/ops covers sequences and chunks.
    if (source.OneIn(3)) {
        sample.inputs.push_back(Between(TENSOR_DTYPE_FLOAT, {heads}, -1, 1));
    } else if (group == 1 || keyHeads == 1) {
        sample.batch = {{1, 1, 1, 1, 1, 1}, 1};
    }
    return sample;
}

} // namespace

MKI_EXPORT_SAMPLES(LinearAttentionOperation, DrawSample)

} // namespace Mki::Test::LinearAttentionOp

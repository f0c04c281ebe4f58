#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/zeros.h>

#include <limits>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::AdjustLogitsOp {
namespace {

enum : uint8_t {
    LOGITS,
    TOKENS,
    LENGTHS,
    PROMPT_LENGTHS,
    REPETITION,
    FREQUENCY,
    PRESENCE,
    BIAS_IDS,
    BIAS_VALUES,
    BITMASK
};

constexpr double kForbidden = -std::numeric_limits<double>::infinity();

// The inputs with their defaults. The settings are columns.
struct Adjustments {
    explicit Adjustments(const GoldenContext &context)
        : logits(Input(context, LOGITS)), bitmask(Input(context, BITMASK))
    {
        const auto rows = [&](size_t input, at::ScalarType dtype) {
            return Input(context, input).defined() ? Input(context, input).to(dtype)
                                                   : at::zeros({logits.size(0), 0}, dtype);
        };
        const auto column = [&](size_t input, at::ScalarType dtype, int64_t otherwise) {
            const at::Tensor given = Input(context, input);
            return (given.defined() ? given.to(dtype) : logits.new_full({logits.size(0)}, otherwise, dtype))
                .unsqueeze(1);
        };
        tokens = rows(TOKENS, at::kLong);
        biasIds = rows(BIAS_IDS, at::kLong);
        biasValues = rows(BIAS_VALUES, at::kFloat);
        lengths = column(LENGTHS, at::kLong, tokens.size(1));
        promptLengths = column(PROMPT_LENGTHS, at::kLong, 0);
        repetition = column(REPETITION, at::kFloat, 1);
        frequency = column(FREQUENCY, at::kFloat, 0);
        presence = column(PRESENCE, at::kFloat, 0);
    }

    at::Tensor IsUsed() const { return at::arange(tokens.size(1)).lt(lengths) & tokens.ne(-1); }
    at::Tensor IsGenerated() const { return IsUsed() & at::arange(tokens.size(1)).ge(promptLengths); }
    at::Tensor Inside(const at::Tensor &ids) const { return ids.clamp(0, logits.size(1) - 1); }

    at::Tensor Count(const at::Tensor &counts) const
    {
        return at::zeros(logits.sizes(), at::kFloat).scatter_add_(1, Inside(tokens), counts.to(at::kFloat));
    }

    at::Tensor IsForbidden() const
    {
        const at::Tensor bits = bitmask.unsqueeze(2).bitwise_right_shift(at::arange(32, at::kInt)).bitwise_and_(1);
        return bits.flatten(1).narrow(1, 0, logits.size(1)).eq(0);
    }

    at::Tensor logits, bitmask, tokens, biasIds, biasValues, lengths, promptLengths, repetition, frequency, presence;
};

Status AdjustLogitsGolden(const GoldenContext &context)
{
    const Adjustments a(context);
    const auto isOutside = [&](const at::Tensor &ids) { return ids.lt(-1) | ids.ge(a.logits.size(1)); };
    const at::Tensor isForbidden = a.bitmask.defined() ? a.IsForbidden() : at::zeros(a.logits.sizes(), at::kBool);
    const at::Tensor isOutOfRange = a.lengths.lt(0) | a.lengths.gt(a.tokens.size(1)) | a.promptLengths.lt(0) |
                                    (isOutside(a.tokens) & a.IsUsed()).any(1, true) | isOutside(a.biasIds).any(1, true);
    const at::Tensor isInvalid =
        ~(a.repetition.gt(0) & a.repetition.isfinite() & a.frequency.isfinite() & a.presence.isfinite()) |
        (~a.biasValues.lt(-kForbidden) & a.biasIds.ne(-1)).any(1, true) | isForbidden.all(1, true);
    MKI_RETURN_IF_ERROR(ExpectEitherError(context, AnyOf(isOutOfRange), AnyOf(isInvalid)));

    const at::Tensor biased = a.logits.clone(at::MemoryFormat::Contiguous);
    for (int64_t at = 0; at < a.biasIds.size(1); ++at) {
        const at::Tensor ids = a.biasIds.narrow(1, at, 1);
        const at::Tensor old = biased.gather(1, a.Inside(ids));
        const at::Tensor sums = (old.to(at::kFloat) + a.biasValues.narrow(1, at, 1)).to(old.scalar_type());
        biased.scatter_(1, a.Inside(ids), sums.where(ids.ne(-1), old));
    }
    const at::Tensor x = Widen(biased);
    const at::Tensor repeated = (x / a.repetition).where(x.gt(0), x * a.repetition).where(a.Count(a.IsUsed()).gt(0), x);
    const at::Tensor generated = Widen(a.Count(a.IsGenerated()));
    const at::Tensor y = repeated - (generated * a.frequency + a.presence).where(generated.gt(0), 0);
    const at::Tensor terms = repeated.abs() + generated * (a.frequency.abs() + a.presence.abs());
    return ExpectOutput(
        context, 0, Convert(y.masked_fill(isForbidden | isOutOfRange | isInvalid, kForbidden), a.logits.scalar_type()),
        terms.nan_to_num(0, 0, 0));
}

// It touches only the named logits, as `transformers` does. What follows from the settings alone is not timed.
Result<Baseline> GatherAndScatter(const GoldenContext &context)
{
    const Adjustments a(context);
    if (AnyOf(~a.IsUsed()) || AnyOf(a.biasIds.lt(0))) {
        return Fail(ErrorCode::UNSUPPORTED, "LibTorch's scatter cannot skip an id");
    }
    const at::Tensor y = Output(context, 0);
    return AsBaseline([a, y, isGenerated = a.IsGenerated(), biases = a.biasValues.to(y.scalar_type())] {
        if (y.data_ptr() != a.logits.data_ptr()) {
            y.copy_(a.logits);
        }
        y.scatter_add_(1, a.biasIds, biases);
        if (a.tokens.numel() != 0) {
            const at::Tensor x = y.gather(1, a.tokens).to(at::kFloat);
            const at::Tensor generated = a.Count(isGenerated).gather(1, a.tokens);
            const at::Tensor loss = generated * a.frequency + generated.gt(0) * a.presence;
            y.scatter_(1, a.tokens, ((x / a.repetition).where(x.gt(0), x * a.repetition) - loss).to(y.scalar_type()));
        }
        if (a.bitmask.defined()) {
            y.masked_fill_(a.IsForbidden(), kForbidden);
        }
    });
}

} // namespace

MKI_EXPORT_REFERENCE(AdjustLogitsOperation, .golden = &AdjustLogitsGolden, .baseline = &GatherAndScatter)

} // namespace Mki::Test::AdjustLogitsOp

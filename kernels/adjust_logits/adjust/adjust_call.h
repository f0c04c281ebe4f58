#pragma once

// What both devices do alike.

#include <cmath>
#include <limits>

#include "kernels/adjust_logits/adjust/tiling/adjust_tiling.h"
#include "kernels/common/tensor_view.h"
#include "mki/data_error.h"

namespace AsdOps::AdjustLogitsOp {

struct AdjustErrors {
    Mki::DataErrorKind length = {Mki::ErrorCode::OUT_OF_RANGE,
                                 "AdjustLogitsOperation: lengths[{0}] is {1}, outside 0..{2}"};
    Mki::DataErrorKind promptLength = {Mki::ErrorCode::OUT_OF_RANGE,
                                       "AdjustLogitsOperation: promptLengths[{0}] is {1}, needs 0 or more"};
    Mki::DataErrorKind token = {Mki::ErrorCode::OUT_OF_RANGE,
                                "AdjustLogitsOperation: tokens[{0}, {1}] is {2}, outside -1..{3}"};
    Mki::DataErrorKind biasId = {Mki::ErrorCode::OUT_OF_RANGE,
                                 "AdjustLogitsOperation: biasIds[{0}, {1}] is {2}, outside -1..{3}"};
    Mki::DataErrorKind biasValue = {Mki::ErrorCode::INVALID_ARGUMENT,
                                    "AdjustLogitsOperation: biasValues[{0}, {1}] is NaN or +inf"};
    Mki::DataErrorKind repetition = {Mki::ErrorCode::INVALID_ARGUMENT,
                                     "AdjustLogitsOperation: repetition[{0}] needs to be finite and above 0"};
    Mki::DataErrorKind penalty = {Mki::ErrorCode::INVALID_ARGUMENT,
                                  "AdjustLogitsOperation: frequency[{0}] or presence[{0}] is not finite"};
    Mki::DataErrorKind bitmask = {Mki::ErrorCode::INVALID_ARGUMENT,
                                  "AdjustLogitsOperation: row {0} of the bitmask forbids every token"};
};
inline constexpr AdjustErrors kAdjustErrors;

inline constexpr float kForbidden = -std::numeric_limits<float>::infinity();

struct Penalties {
    int64_t length;
    int64_t promptLength;
    float repetition;
    float frequency;
    float presence;

    /// For a token that has occurred, `generated` times of them after the prompt.
    MKI_HOST_DEVICE float Apply(float logit, int32_t generated) const
    {
        // The logit's sign is random, so both results are computed and no branch chooses.
        const float repeated[] = {logit * repetition, logit / repetition};
        const float loss[] = {0, frequency * static_cast<float>(generated) + presence};
        return repeated[logit > 0 ? 1 : 0] - loss[generated != 0 ? 1 : 0];
    }
};

struct AdjustCall : AdjustTilingData {
    TensorView logits;
    TensorView tokens;
    TensorView lengths;
    TensorView promptLengths;
    TensorView repetition;
    TensorView frequency;
    TensorView presence;
    TensorView biasIds;
    TensorView biasValues;
    TensorView bitmask;
    const AdjustErrors *errors = &kAdjustErrors; ///< A GPU passes these host addresses back.

    static AdjustCall Of(const Mki::KernelArgs &args)
    {
        const auto in = [&](size_t input) { return TensorView::In(args.launch, input); };
        return {args.Tiling<AdjustTilingData>(),
                TensorView::Out(args.launch, 0),
                in(TOKENS),
                in(LENGTHS),
                in(PROMPT_LENGTHS),
                in(REPETITION),
                in(FREQUENCY),
                in(PRESENCE),
                in(BIAS_IDS),
                in(BIAS_VALUES),
                in(BITMASK)};
    }

    MKI_HOST_DEVICE Penalties PenaltiesOf(int64_t row) const
    {
        const auto read = [&](const TensorView &view, float usual) {
            return view.IsPresent() ? view.At<float>(row) : usual;
        };
        return {lengths.IsPresent() ? lengths.Index(row) : history,
                promptLengths.IsPresent() ? promptLengths.Index(row) : 0, read(repetition, 1), read(frequency, 0),
                read(presence, 0)};
    }

    MKI_HOST_DEVICE int64_t Words() const { return CeilDiv(vocabulary, kWordBits); }

    /// Checks a row's settings, and of its ids and biases one in `step`, from number `first` on.
    MKI_HOST_DEVICE Mki::DataError FindError(int64_t row, int64_t first, int64_t step) const
    {
        const Penalties own = PenaltiesOf(row);
        if (own.length < 0 || own.length > history) {
            return {&errors->length, {row, own.length, history}};
        }
        if (own.promptLength < 0) {
            return {&errors->promptLength, {row, own.promptLength}};
        }
        if (!(own.repetition > 0) || !std::isfinite(own.repetition)) {
            return {&errors->repetition, {row}};
        }
        if (!std::isfinite(own.frequency) || !std::isfinite(own.presence)) {
            return {&errors->penalty, {row}};
        }
        for (int64_t at = first; at < own.length; at += step) {
            if (const int64_t id = tokens.Index(row, at); id < -1 || id >= vocabulary) {
                return {&errors->token, {row, at, id, vocabulary - 1}};
            }
        }
        for (int64_t at = first; at < biases; at += step) {
            const int64_t id = biasIds.Index(row, at);
            if (id < -1 || id >= vocabulary) {
                return {&errors->biasId, {row, at, id, vocabulary - 1}};
            }
            if (id != -1 && !(biasValues.At<float>(row, at) < -kForbidden)) {
                return {&errors->biasValue, {row, at}};
            }
        }
        return {};
    }

    /// Looks at one word of the bitmask in `step`, from number `first` on.
    MKI_HOST_DEVICE bool AllowsAny(int64_t row, int64_t first, int64_t step) const
    {
        for (int64_t word = first; bitmask.IsPresent() && word < Words(); word += step) {
            const int64_t spare = std::max<int64_t>((word + 1) * kWordBits - vocabulary, 0);
            if (bitmask.At<uint32_t>(row, word) << spare != 0) {
                return true;
            }
        }
        return !bitmask.IsPresent();
    }
};

} // namespace AsdOps::AdjustLogitsOp

#pragma once

// A call of Sample or VerifyDraft with its memory, and what can be wrong with the numbers in it.

#include <cstdint>

#include "kernels/common/tensor_view.h"
#include "kernels/shared/sampling/tiling.h"
#include "mki/data_error.h"

namespace AsdOps::Sampling {

/// Numbers the entries of the two tables below.
enum class Fault : uint8_t { LOGIT, NO_LOGIT, TEMPERATURE, TOP_K, TOP_P, MIN_P, LENGTH, TOKEN, PROBABILITY };

inline constexpr Mki::DataErrorKind kSampleErrors[] = {
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: logit {1} of row {0} is NaN or +inf"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: every logit of row {0} is -inf"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: temperature[{0}] is negative, NaN or infinite"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: topK[{0}] is {1}, needs 0 (for all tokens) or more"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: topP[{0}] is outside 0..1"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "SampleOperation: minP[{0}] is outside 0..1"},
};

inline constexpr Mki::DataErrorKind kVerifyErrors[] = {
    {Mki::ErrorCode::INVALID_ARGUMENT, "VerifyDraftOperation: logits[{0}, {2}, {1}] is NaN or +inf"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "VerifyDraftOperation: all of logits[{0}, {2}] are -inf"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "VerifyDraftOperation: temperature[{0}] is negative, NaN or infinite"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "VerifyDraftOperation: topK[{0}] is {1}, needs 0 (for all tokens) or more"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "VerifyDraftOperation: topP[{0}] is outside 0..1"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "VerifyDraftOperation: minP[{0}] is outside 0..1"},
    {Mki::ErrorCode::OUT_OF_RANGE, "VerifyDraftOperation: draftLengths[{0}] is {1}, outside 0..{3}"},
    {Mki::ErrorCode::OUT_OF_RANGE, "VerifyDraftOperation: draft[{0}, {2}] is {1}, outside -1..{3}"},
    {Mki::ErrorCode::INVALID_ARGUMENT, "VerifyDraftOperation: draftProbs[{0}, {2}] has a number outside 0..1"},
};

/// A row of logits.
struct RowPlace {
    int64_t sequence;
    int64_t position;
};

/// A row's token, or −1 and why.
struct Outcome {
    int64_t token = -1;
    bool isAccepted = false; ///< It is the draft's, so the next position counts too.
    Mki::DataError error = {};
};

struct RowSettings {
    float temperature;
    int64_t topK;
    float topP;
    float minP;
};

struct DrawCall : DrawTilingData {
    TensorView logits;
    int64_t tokenStride;
    TensorView draft;
    TensorView draftLengths;
    TensorView draftProbs;
    TensorView temperature;
    TensorView topK;
    TensorView topP;
    TensorView minP;
    const int64_t *rng;
    TensorView drawn;
    TensorView counts;
    const Mki::DataErrorKind *errors; ///< GPU code cannot take the address of a host variable.

    static DrawCall Of(const Mki::KernelArgs &args)
    {
        const auto &tiling = args.Tiling<DrawTilingData>();
        const auto in = [&](size_t input) { return TensorView::In(args.launch, input); };
        const auto ofDraft = [&](size_t input) { return tiling.verifies ? in(input) : TensorView(); };
        const size_t settings = tiling.verifies ? kVerifySettings : kSampleSettings;
        const TensorView logits = in(kLogitsInput);
        return {tiling,
                logits,
                logits.strides[tiling.verifies ? 2 : 1],
                ofDraft(DRAFT),
                ofDraft(DRAFT_LENGTHS),
                ofDraft(DRAFT_PROBS),
                in(settings + TEMPERATURE),
                in(settings + TOP_K),
                in(settings + TOP_P),
                in(settings + MIN_P),
                args.In<int64_t>(settings + RNG),
                TensorView::Out(args.launch, 0),
                TensorView::Out(args.launch, 1),
                tiling.verifies ? kVerifyErrors : kSampleErrors};
    }

    MKI_HOST_DEVICE RowPlace PlaceOf(int64_t row) const { return {row / positions, row % positions}; }

    template <class T> MKI_HOST_DEVICE const T *LogitsOf(RowPlace place) const
    {
        return &logits.At<T>(place.sequence, place.position);
    }

    MKI_HOST_DEVICE RowSettings SettingsOf(int64_t sequence) const
    {
        const auto read = [&](const TensorView &setting, float usual) {
            return setting.IsPresent() ? setting.At<float>(sequence) : usual;
        };
        return {read(temperature, 1), topK.IsPresent() ? topK.Index(sequence) : 0, read(topP, 1), read(minP, 0)};
    }

    MKI_HOST_DEVICE double Uniform(int64_t sequence, int64_t number) const
    {
        return streams.OfRow(rng, sequence).Uniform(number);
    }

    MKI_HOST_DEVICE Outcome Failure(Fault fault, RowPlace place, int64_t value = 0, int64_t maximum = 0) const
    {
        return {.error = {errors + static_cast<int>(fault), {place.sequence, value, place.position, maximum}}};
    }
};

} // namespace AsdOps::Sampling

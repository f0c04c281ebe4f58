#include <atomic>
#include <utility>

#include "kernels/adjust_logits/adjust/adjust_call.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/adjust_logits/adjust/adjust_cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::AdjustLogitsOp::HWY_NAMESPACE {
using namespace AsdOps::HWY_NAMESPACE;
namespace {

template <class T> struct LogitRow {
    T *data;
    int64_t stride;

    T &operator[](int64_t token) const { return data[token * stride]; }
};

template <class T> void AddBiases(const AdjustCall &call, int64_t row, LogitRow<T> logits)
{
    for (int64_t at = 0; at < call.biases; ++at) {
        if (const int64_t id = call.biasIds.Index(row, at); id >= 0) {
            logits[id] = static_cast<T>(static_cast<float>(logits[id]) + call.biasValues.At<float>(row, at));
        }
    }
}

// A token's counter is 1 more than its generated occurrences, until its first occurrence has been penalised.
// The id −1 is counted too, which is quicker than a branch on each id.
template <class T, class Id> void Penalise(const AdjustCall &call, int64_t row, LogitRow<T> logits, int32_t *scratch)
{
    int32_t *counters = scratch + 1;
    const Penalties penalties = call.PenaltiesOf(row);
    const auto forEachId = [&, ids = &call.tokens.At<Id>(row), stride = call.tokens.strides[1]](int64_t first,
                                                                                                auto visit) {
        for (int64_t at = first; at < penalties.length; ++at) {
            visit(ids[at * stride]);
        }
    };
    forEachId(0, [&](int64_t id) { counters[id] = 1; });
    forEachId(penalties.promptLength, [&](int64_t id) { ++counters[id]; });
    counters[-1] = 0;
    forEachId(0, [&](int64_t id) {
        if (const int32_t counter = std::exchange(counters[id], 0); counter != 0) {
            logits[id] = static_cast<T>(penalties.Apply(static_cast<float>(logits[id]), counter - 1));
        }
    });
}

// `allowed(word)` gives the bits of 32 tokens.
template <class T, class Allowed> void Forbid(LogitRow<T> logits, int64_t count, const Allowed &allowed)
{
    const hn::CappedTag<BitsOf<T>, kWordBits> d;
    constexpr int64_t kLanes = kLaneCount<decltype(d)>;
    const auto forbidden = hn::Set(d, std::bit_cast<BitsOf<T>>(static_cast<T>(kForbidden)));
    int64_t token = 0;
    for (; logits.stride == 1 && token + kWordBits <= count; token += kWordBits) {
        const uint64_t bits = allowed(token / kWordBits);
        for (int64_t lane = 0; lane < kWordBits; lane += kLanes) {
            const uint64_t own = bits >> lane;
            auto *at = reinterpret_cast<BitsOf<T> *>(&logits.data[token + lane]);
            const auto isAllowed = hn::LoadMaskBits(d, reinterpret_cast<const uint8_t *>(&own));
            if constexpr (HWY_TARGET <= HWY_AVX3) { // which has masked stores that are as quick as whole ones
                hn::BlendedStore(forbidden, hn::Not(isAllowed), d, at);
            } else {
                hn::StoreU(hn::IfThenElse(isAllowed, hn::LoadU(d, at), forbidden), d, at);
            }
        }
    }
    for (; token < count; ++token) {
        if ((allowed(token / kWordBits) >> token % kWordBits & 1) == 0) {
            logits[token] = static_cast<T>(kForbidden);
        }
    }
}

// Returns whether the row is good.
bool AdjustRow(const AdjustCall &call, int64_t row, int32_t *scratch)
{
    const bool isGood = call.FindError(row, 0, 1).kind == nullptr && call.AllowsAny(row, 0, 1);
    Mki::VisitDtype<Mki::kFloatDtypes>(call.logits.dtype, [&]<class T>() HWY_ATTR {
        const LogitRow<T> logits = {&call.logits.At<T>(row), call.logits.strides[1]};
        if (!isGood) {
            Forbid(logits, call.vocabulary, [](int64_t) { return uint32_t{0}; });
            return;
        }
        AddBiases(call, row, logits);
        if (call.history != 0) {
            (call.tokens.dtype == Mki::TENSOR_DTYPE_INT64 ? Penalise<T, int64_t>
                                                          : Penalise<T, int32_t>)(call, row, logits, scratch);
        }
        if (call.bitmask.IsPresent()) {
            Forbid(logits, call.vocabulary,
                   [words = &call.bitmask.At<uint32_t>(row), stride = call.bitmask.strides[1]](int64_t word) {
                       return words[word * stride];
                   });
        }
    });
    return isGood;
}

} // namespace
} // namespace AsdOps::AdjustLogitsOp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::AdjustLogitsOp {

HWY_EXPORT(AdjustRow);

Mki::Status AdjustOnCpu(const Mki::KernelArgs &args)
{
    const auto call = AdjustCall::Of(args);
    std::atomic<bool> hasBadRow = false;
    ForEachRange(args, call.split, [&](int64_t begin, int64_t end) {
        const int64_t task = call.history != 0 ? begin / call.split.itemsPerTask : 0;
        for (int64_t row = begin; row < end; ++row) {
            if (!HWY_DYNAMIC_DISPATCH(AdjustRow)(call, row, args.Scratch<int32_t>() + task * call.CountersPerTask())) {
                hasBadRow = true;
            }
        }
    });
    // Checking again in order reports the same error with any number of threads.
    for (int64_t row = 0; hasBadRow && row < call.rows; ++row) {
        MKI_RETURN_IF_ERROR(call.FindError(row, 0, 1).ToStatus());
        if (!call.AllowsAny(row, 0, 1)) {
            return Mki::DataError{&call.errors->bitmask, {row}}.ToStatus();
        }
    }
    return {};
}

} // namespace AsdOps::AdjustLogitsOp
#endif

#pragma once

#include <algorithm>
#include <vector>

#include "test_utils/goldens/aten.h"

namespace Mki::Test::SlotGoldens {

struct SlotSequence {
    int64_t first = 0;
    int64_t readSlot = -1;
    std::vector<int64_t> writeSlots = {}; ///< One for each token.

    int64_t Length() const { return std::ssize(writeSlots); }
    bool Writes(int64_t slot) const { return slot >= 0 && std::ranges::count(writeSlots, slot) != 0; }
    bool Disturbs(const SlotSequence &other) const
    {
        return Writes(other.readSlot) ||
               std::ranges::any_of(other.writeSlots, [&](int64_t slot) { return Writes(slot); });
    }
    /// The state from which it starts.
    at::Tensor Start(const at::Tensor &state) const
    {
        return readSlot >= 0 ? state[readSlot].clone() : state.new_zeros(state.sizes().slice(1));
    }
};

struct SlotSequences {
    std::vector<SlotSequence> good = {}; ///< Those that have tokens and are to be computed.
    ErrorCode error = ErrorCode::OK;

    /// The three index inputs follow the state.
    static SlotSequences Of(const GoldenContext &context, size_t stateInput)
    {
        const auto listOf = [&](size_t after) {
            const at::Tensor numbers = Widen(Input(context, stateInput + after)).contiguous();
            return std::vector(numbers.data_ptr<int64_t>(), numbers.data_ptr<int64_t>() + numbers.numel());
        };
        const std::vector<int64_t> starts = listOf(1);
        const std::vector<int64_t> reads = listOf(2);
        const std::vector<int64_t> writes = listOf(3);
        const auto isOutside = [slots = Input(context, stateInput).size(0)](int64_t slot) {
            return slot < -1 || slot >= slots;
        };
        bool isOutOfRange = starts[0] != 0;
        std::vector<SlotSequence> all;
        for (size_t b = 0; b < reads.size() && !isOutOfRange; ++b) {
            isOutOfRange = starts[b + 1] < starts[b] || starts[b + 1] > std::ssize(writes);
            if (!isOutOfRange && starts[b + 1] != starts[b]) {
                all.push_back({starts[b], reads[b], {writes.begin() + starts[b], writes.begin() + starts[b + 1]}});
            }
        }
        SlotSequences found;
        for (const SlotSequence &own : all) {
            const bool hasBadSlot = isOutside(own.readSlot) || std::ranges::any_of(own.writeSlots, isOutside);
            const bool clashes = std::ranges::any_of(all, [&](const SlotSequence &other) {
                return &other != &own && (own.Disturbs(other) || other.Disturbs(own));
            });
            isOutOfRange = isOutOfRange || hasBadSlot;
            if (!hasBadSlot && !clashes) {
                found.good.push_back(own);
            }
        }
        found.error = isOutOfRange                      ? ErrorCode::OUT_OF_RANGE
                      : found.good.size() != all.size() ? ErrorCode::INVALID_ARGUMENT
                                                        : ErrorCode::OK;
        return found;
    }

    Status ExpectError(const GoldenContext &context) const
    {
        return context.ExpectDataError(error != ErrorCode::OK, error);
    }

    /// Whether they are as `SlotInputs::Even` makes them, so that LibTorch can take them as one batch.
    bool IsEven(int64_t tokens) const
    {
        for (int64_t b = 0; b < std::ssize(good); ++b) {
            const SlotSequence &own = good[b];
            if (own.Length() * std::ssize(good) != tokens || own.readSlot != b || own.writeSlots.back() != b ||
                std::ranges::count(own.writeSlots, -1) + 1 != own.Length()) {
                return false;
            }
        }
        return !good.empty();
    }
};

} // namespace Mki::Test::SlotGoldens

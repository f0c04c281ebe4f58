#pragma once

// The positions of a sequence count until one refuses its drafted token, or has none.

#include "kernels/shared/sampling/token_draw.h"

namespace AsdOps::Sampling {

/// `DrawToken` with the row's own drafted token, once that has been checked.
template <class Row> MKI_HOST_DEVICE Outcome DrawAt(const DrawCall &call, RowPlace place, Row &row)
{
    const int64_t room = call.positions - 1;
    const int64_t length = call.draftLengths.IsPresent() ? call.draftLengths.Index(place.sequence) : room;
    if (length < 0 || length > room) {
        return call.Failure(Fault::LENGTH, place, length, room);
    }
    const auto draftAt = [&](int64_t position) {
        return position < length ? call.draft.Index(place.sequence, position) : -1;
    };
    // The first position checks the whole draft, so that an error does not depend on what is drawn.
    const int64_t checkedEnd = place.position == 0 ? length : place.position + 1;
    for (int64_t position = place.position; position < checkedEnd && draftAt(position) != -1; ++position) {
        if (const int64_t token = draftAt(position); token < 0 || token >= call.tokens) {
            return call.Failure(Fault::TOKEN, {place.sequence, position}, token, call.tokens - 1);
        }
    }
    return DrawToken(call, place, draftAt(place.position), row);
}

/// Writes a sequence's outputs, and returns its error. `outcomeAt(position)` is called only for those that count.
template <class OutcomeAt>
MKI_HOST_DEVICE Mki::DataError WriteSequence(const DrawCall &call, int64_t sequence, const OutcomeAt &outcomeAt)
{
    Outcome outcome;
    int64_t count = 0;
    do {
        outcome = outcomeAt(count);
        call.drawn.At<int64_t>(sequence, count++) = outcome.token;
    } while (outcome.isAccepted);
    count = outcome.token < 0 ? 0 : count;
    for (int64_t position = count; position < call.positions; ++position) {
        call.drawn.At<int64_t>(sequence, position) = -1;
    }
    if (call.counts.IsPresent()) {
        call.counts.At<int64_t>(sequence) = count;
    }
    return outcome.error;
}

} // namespace AsdOps::Sampling

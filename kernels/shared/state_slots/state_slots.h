#pragma once

// What the recurrent layers share: sequences that start from a slot of a state, and tokens that store into one. A
// launch first checks those numbers, and leaves the sequences that may run in its scratch.

#include "kernels/common/launch_shape.h"
#include "kernels/common/scratch.h"
#include "kernels/common/tensor_view.h"
#include "mki/data_error.h"

namespace AsdOps::StateSlots {

struct SlotErrors {
    Mki::DataErrorKind start;
    Mki::DataErrorKind read;
    Mki::DataErrorKind write;
    Mki::DataErrorKind shared;
};

/// The `SlotErrors` of the operation with that name, which is a literal.
#define MKI_SLOT_ERRORS(name)                                                                                          \
    ::AsdOps::StateSlots::SlotErrors                                                                                   \
    {                                                                                                                  \
        {::Mki::ErrorCode::OUT_OF_RANGE, name                                                                          \
         ": queryStarts[{0}] is {1}, outside {2}..{3} (it begins with 0, never falls, and stays within the tokens)"},  \
            {::Mki::ErrorCode::OUT_OF_RANGE, name ": readSlots[{0}] is {1}, outside -1..{2}"},                         \
            {::Mki::ErrorCode::OUT_OF_RANGE, name ": writeSlots[{0}] is {1}, outside -1..{2}"},                        \
            {::Mki::ErrorCode::INVALID_ARGUMENT, name ": sequence {0} writes slot {1}, which sequence {2} uses too"}   \
    }

/// The inputs are the state, queryStarts, readSlots and writeSlots, in that order. The state is also output 1.
struct SlotTiling {
    int64_t stateInput = 0;
    int64_t tokens = 0;
    int64_t sequences = 0;
    int64_t slots = 0;
    int64_t spansAt = 0;
    int64_t sequenceOfAt = 0;
    int64_t writersAt = 0;
    LaunchShape check = {};

    static SlotTiling Of(const Mki::LaunchParam &launch, size_t stateInput, ScratchLayout &scratch);
};
MKI_FIELDS(SlotTiling, stateInput, tokens, sequences, slots, spansAt, sequenceOfAt, writersAt, check);

/// Checks the dims and dtypes of the three inputs after the state. Input 0 has the tokens.
Mki::Status CheckSlotInputs(const Mki::LaunchParam &launch, size_t stateInput);

/// The tokens of a sequence. It has none if it is bad.
struct TokenSpan {
    int64_t first;
    int64_t end;
};

struct Slots : SlotTiling {
    TensorView state; ///< The output.
    TensorView queryStarts;
    TensorView readSlots;
    TensorView writeSlots;
    TokenSpan *spans;
    int64_t *sequenceOf; ///< For each token. It is −1 for one that is to give zeros.
    int64_t *writers;    ///< For each slot that is in use.
    const SlotErrors *errors;

    static Slots Of(const Mki::KernelArgs &args, const SlotTiling &tiling, const SlotErrors &errors);
};

/// These copy the state unless the call works in place, and fill `spans` and `sequenceOf`. The CPU returns the first
/// error in the data, after which the other sequences are still to run.
Mki::Status PrepareSlotsOnCpu(const Mki::KernelArgs &args, const Slots &slots);
Mki::Status PrepareSlotsOnCuda(const Mki::KernelArgs &args, const Slots &slots);

} // namespace AsdOps::StateSlots

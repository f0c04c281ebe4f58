#pragma once

// The check of the sequences and their slots, for one CPU thread or one GPU block. A `Team` has `ForEach(count,
// visit)`, which shares out the numbers below `count` and waits for all members, and `Min(value)`.

#include <algorithm>

#include "kernels/shared/copy/strided_copy.h"
#include "kernels/shared/state_slots/state_slots.h"

namespace AsdOps::StateSlots {

inline Mki::Status CopyState(const Mki::KernelArgs &args, const Slots &slots, Copy::CopyKernel copy)
{
    const Mki::LaunchParam &launch = args.launch;
    if (args.Out(1) == args.In(slots.stateInput)) {
        return {};
    }
    const auto view = Copy::CopyView::Between(launch.GetOutDesc(1), launch.GetInDesc(slots.stateInput));
    return copy(args, Copy::TileCopy(view, launch.GetTarget()), args.Out(1), args.In(slots.stateInput));
}

template <class Team, class Report> class SlotCheck {
public:
    MKI_HOST_DEVICE SlotCheck(const Slots &slots, const Team &team, Report &report)
        : slots_(slots), team_(team), report_(report)
    {
    }

    MKI_HOST_DEVICE void Run() const
    {
        FindSequences();
        const auto spoil = [&](int64_t sequence) { slots_.spans[sequence].end = 0; };
        ForEachUse([&](int64_t sequence, int64_t slot, int64_t token, bool writes) {
            if (Exists(slot)) {
                slots_.writers[slot] = -1;
            } else if (slot != -1) {
                report_(Mki::DataError{writes ? &slots_.errors->write : &slots_.errors->read,
                                       {writes ? token : sequence, slot, slots_.slots - 1}});
                spoil(sequence);
            }
        });
        // If several sequences write a slot, any may win: each of the others then finds it there.
        ForEachUse([&](int64_t sequence, int64_t slot, int64_t, bool writes) {
            if (writes && Exists(slot)) {
                slots_.writers[slot] = sequence;
            }
        });
        ForEachUse([&](int64_t sequence, int64_t slot, int64_t, bool) {
            if (const int64_t writer = Exists(slot) ? slots_.writers[slot] : -1; writer != -1 && writer != sequence) {
                report_(Mki::DataError{&slots_.errors->shared, {writer, slot, sequence}});
                spoil(sequence);
                spoil(writer);
            }
        });
        team_.ForEach(slots_.tokens, [&](int64_t token) {
            int64_t &sequence = slots_.sequenceOf[token];
            sequence = sequence >= 0 && slots_.spans[sequence].end != 0 ? sequence : -1;
        });
    }

private:
    MKI_HOST_DEVICE int64_t Start(int64_t index) const { return slots_.queryStarts.Index(index); }
    MKI_HOST_DEVICE bool Exists(int64_t slot) const { return slot >= 0 && slot < slots_.slots; }

    // A bad start spoils the sequence that ends there, and all later ones.
    MKI_HOST_DEVICE int64_t CountGoodStarts() const
    {
        const auto minimum = [&](int64_t index) { return index == 0 ? 0 : Start(index - 1); };
        const auto maximum = [&](int64_t index) { return index == 0 ? 0 : slots_.tokens; };
        int64_t good = slots_.sequences + 1;
        team_.ForEach(good, [&](int64_t index) {
            good = Start(index) < minimum(index) || Start(index) > maximum(index) ? std::min(good, index) : good;
        });
        good = team_.Min(good);
        if (good <= slots_.sequences) {
            report_(Mki::DataError{&slots_.errors->start, {good, Start(good), minimum(good), maximum(good)}});
        }
        return good;
    }

    MKI_HOST_DEVICE void FindSequences() const
    {
        const int64_t good = CountGoodStarts();
        team_.ForEach(slots_.sequences, [&](int64_t sequence) {
            slots_.spans[sequence] =
                sequence + 1 < good ? TokenSpan{Start(sequence), Start(sequence + 1)} : TokenSpan{0, 0};
        });
        team_.ForEach(slots_.tokens, [&](int64_t token) {
            int64_t last = 0; // the last start that is not past the token
            for (int64_t count = good; count > 1; count -= count / 2) {
                last += Start(last + count / 2) <= token ? count / 2 : 0;
            }
            slots_.sequenceOf[token] = last + 1 < good ? last : -1;
        });
    }

    // Calls `visit(sequence, slot, token, writes)` for what each token reads and writes.
    template <class Visit> MKI_HOST_DEVICE void ForEachUse(const Visit &visit) const
    {
        team_.ForEach(slots_.tokens, [&](int64_t token) {
            if (const int64_t sequence = slots_.sequenceOf[token]; sequence >= 0) {
                visit(sequence, token == Start(sequence) ? slots_.readSlots.Index(sequence) : -1, token, false);
                visit(sequence, slots_.writeSlots.Index(token), token, true);
            }
        });
    }

    const Slots &slots_;
    Team team_;
    Report &report_;
};

} // namespace AsdOps::StateSlots

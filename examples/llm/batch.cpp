#include "examples/llm/batch.h"

#include <algorithm>

namespace Llm {

using namespace Mki;

Status Batch::Allocate(const StepSize &capacity, int64_t pagesPerSequence, Arena &arena)
{
    return block_.Allocate(arena, [&](const auto &add) {
        add({capacity.tokens}, ids, positions, slots[0], slots[1], writtenStates);
        add({capacity.sequences, pagesPerSequence}, pageTables[0], pageTables[1]);
        add({capacity.sequences + 1}, queryStarts);
        add({capacity.sequences}, kvLengths, readStates);
        add({capacity.outputs}, outputTokens, temperature, topK, topP, minP, drawn);
        add({capacity.outputs, 2}, rng);
    });
}

void Batch::Clear()
{
    size = {};
    for (Mirror<int32_t> *mirror : {&ids, &positions, &queryStarts, &kvLengths, &outputTokens, &topK}) {
        std::ranges::fill(mirror->host, 0);
    }
    for (Mirror<int32_t> *mirror : {&slots.front(), &slots.back(), &writtenStates}) {
        std::ranges::fill(mirror->host, -1);
    }
    std::ranges::fill(temperature.host, 0);
    std::ranges::fill(topP.host, 1);
    std::ranges::fill(minP.host, 0);
    std::ranges::fill(drawn.host, 0);
}

} // namespace Llm

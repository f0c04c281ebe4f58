#include "asdops/program/graph_cache.h"

#include <algorithm>

namespace Mki::Detail {

GraphCache::GraphCache(size_t graphs, size_t addresses) : entries_(graphs)
{
    for (Entry &entry : entries_) {
        entry.memory.resize(addresses);
    }
}

Status GraphCache::Launch(int64_t tokens, std::span<std::byte *const> memory, const Stream &stream,
                          FunctionRef<Status()> enqueue)
{
    auto entry = std::ranges::find_if(entries_, [&](const Entry &each) {
        return each.lastUse != 0 && each.tokens == tokens && std::ranges::equal(each.memory, memory);
    });
    if (entry == entries_.end()) {
        entry = std::ranges::min_element(entries_, {}, &Entry::lastUse);
        entry->lastUse = 0;
        MKI_RETURN_IF_ERROR(entry->graph.Capture(stream, enqueue));
        entry->tokens = tokens;
        std::ranges::copy(memory, entry->memory.begin());
    }
    entry->lastUse = ++uses_;
    return entry->graph.Launch();
}

} // namespace Mki::Detail

#include "op_desc/cases/paged_inputs.h"

#include <algorithm>
#include <unordered_map>

#include "asdops/params/kv_cache_write.h"
#include "asdops/params/paged_attention.h"

namespace Mki::Detail {
namespace {

// Gives pages new numbers in the order of their first use.
class Renumbering {
public:
    Renumbering(int64_t pageCount, std::vector<int64_t> &kept) : pageCount_(pageCount), kept_(kept) {}

    int64_t operator()(int64_t page)
    {
        if (page < 0 || page >= pageCount_) {
            return page;
        }
        const auto [entry, isNew] = numbers_.emplace(page, std::ssize(kept_));
        if (isNew) {
            kept_.push_back(page);
        }
        return entry->second;
    }

private:
    int64_t pageCount_;
    std::vector<int64_t> &kept_;
    std::unordered_map<int64_t, int64_t> numbers_;
};

Result<PageSelection> SelectAttended(const LaunchParam &launch, IntegerReader read)
{
    const auto &param = launch.GetParam<AsdOps::OpParam::PagedAttention>();
    const int64_t tokens = launch.GetInDesc(0).dims[0];
    const int64_t pageSize = std::max<int64_t>(launch.GetInDesc(1).dims[1], 1);
    const int64_t tableWidth = launch.GetInDesc(3).dims[1];
    MKI_ASSIGN_OR_RETURN(const std::vector<int64_t> table, read(3));
    MKI_ASSIGN_OR_RETURN(const std::vector<int64_t> queryStarts, read(4));
    MKI_ASSIGN_OR_RETURN(const std::vector<int64_t> kvLengths, read(5));

    PageSelection selection = {.addresses = std::vector<int64_t>(table.size())};
    Renumbering renumber(launch.GetInDesc(1).dims[0], selection.pages);
    for (int64_t sequence = 0; sequence < std::ssize(kvLengths); ++sequence) {
        const int64_t queries = std::clamp<int64_t>(queryStarts[sequence + 1], 0, tokens) -
                                std::clamp<int64_t>(queryStarts[sequence], 0, tokens);
        const int64_t keys = queries > 0 ? std::clamp<int64_t>(kvLengths[sequence], 0, tableWidth * pageSize) : 0;
        const int64_t seenByFirstQuery = std::max<int64_t>(param.causal ? keys - queries + 1 : keys, 0);
        const int64_t firstKey = param.window != 0 ? std::max<int64_t>(seenByFirstQuery - param.window, 0) : 0;
        for (int64_t entry = firstKey / pageSize; entry * pageSize < keys; ++entry) {
            selection.addresses[sequence * tableWidth + entry] = renumber(table[sequence * tableWidth + entry]);
        }
    }
    return selection;
}

Result<PageSelection> SelectWritten(const LaunchParam &launch, IntegerReader read)
{
    const Dims &cache = launch.GetInDesc(2).dims;
    const int64_t pageSize = std::max<int64_t>(cache[1], 1);
    PageSelection selection;
    MKI_ASSIGN_OR_RETURN(selection.addresses, read(4));
    Renumbering renumber(cache[0], selection.pages);
    for (int64_t &slot : selection.addresses) {
        slot = slot < 0 ? slot : renumber(slot / pageSize) * pageSize + slot % pageSize;
    }
    return selection;
}

} // namespace

const PagedInputs *PagedInputsOf(const Operation &operation)
{
    static constexpr PagedInputs kAttention = {{1, 2}, 3, false, SelectAttended};
    static constexpr PagedInputs kWrite = {{2, 3}, 4, true, SelectWritten};
    const uint64_t id = operation.GetSpec().param->id;
    if (id == kParamTypeOf<AsdOps::OpParam::PagedAttention>.id) {
        return &kAttention;
    }
    return id == kParamTypeOf<AsdOps::OpParam::KvCacheWrite>.id ? &kWrite : nullptr;
}

} // namespace Mki::Detail

#include "mki/enums.h"

#include <algorithm>
#include <vector>

#include "mki/utils/text.h"

namespace Mki {
namespace {

// `ELEWISE_` where every name starts with it, else nothing.
size_t CommonPrefixLength(std::span<const Enumerator> enumerators)
{
    const std::string_view first = enumerators.empty() ? "" : enumerators.front().name;
    const std::string_view prefix = first.substr(0, first.find('_') + 1);
    const auto hasPrefix = [prefix](const Enumerator &entry) { return entry.name.starts_with(prefix); };
    return std::ranges::all_of(enumerators, hasPrefix) ? prefix.size() : 0;
}

} // namespace

const Enumerator *FindEnumerator(std::span<const Enumerator> enumerators, std::string_view name)
{
    const size_t prefix = CommonPrefixLength(enumerators);
    const auto found = std::ranges::find_if(enumerators, [&](const Enumerator &entry) {
        return EqualsIgnoringCase(entry.name, name) || EqualsIgnoringCase(entry.name.substr(prefix), name);
    });
    return found == enumerators.end() ? nullptr : &*found;
}

std::string SuggestEnumerator(std::span<const Enumerator> enumerators, std::string_view name)
{
    std::vector<std::string_view> names;
    for (const Enumerator &entry : enumerators) {
        if (!entry.isAlias) {
            names.push_back(entry.name);
        }
    }
    return DidYouMean(name, names);
}

std::string_view EnumeratorName(std::span<const Enumerator> enumerators, int64_t value)
{
    const auto found = std::ranges::find(enumerators, value, &Enumerator::value);
    return found == enumerators.end() ? "" : found->name;
}

} // namespace Mki

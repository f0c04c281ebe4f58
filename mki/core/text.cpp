#include "mki/utils/text.h"

#include <spdlog/fmt/fmt.h>
#include <spdlog/fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <utility>
#include <vector>

namespace Mki {
namespace {

// A name may be a stray blob, and a checkpoint may offer 100,000 candidates, so the work on hints is bounded.
constexpr size_t kLongestName = 128;

char Lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

// Insertions, deletions, replacements and swaps of neighbours that turn one name into the other.
size_t EditDistance(std::string_view a, std::string_view b)
{
    std::array<std::vector<size_t>, 3> rows;
    auto &[twoAbove, above, row] = rows;
    for (std::vector<size_t> &each : rows) {
        each.resize(b.size() + 1);
    }
    std::iota(row.begin(), row.end(), size_t{0});
    for (size_t i = 1; i <= a.size(); ++i) {
        std::ranges::rotate(rows, rows.begin() + 1);
        row[0] = i;
        for (size_t j = 1; j <= b.size(); ++j) {
            const size_t replaced = above[j - 1] + (Lower(a[i - 1]) == Lower(b[j - 1]) ? 0 : 1);
            const bool isSwap =
                i > 1 && j > 1 && Lower(a[i - 1]) == Lower(b[j - 2]) && Lower(a[i - 2]) == Lower(b[j - 1]);
            row[j] = std::min({replaced, above[j] + 1, row[j - 1] + 1, isSwap ? twoAbove[j - 2] + 1 : replaced});
        }
    }
    return row.back();
}

std::string_view WithoutSuffix(std::string_view name)
{
    for (const std::string_view suffix : {"Operation", "Kernel"}) {
        name.remove_suffix(name.ends_with(suffix) ? suffix.size() : 0);
    }
    return name;
}

// People leave off `ELEWISE_`, `Operation` and `Kernel`, so those count for nothing.
size_t NameDistance(std::string_view name, std::string_view candidate)
{
    const std::string_view stem = WithoutSuffix(candidate.substr(candidate.find('_') + 1));
    return std::min(EditDistance(name, candidate), EditDistance(WithoutSuffix(name), stem));
}

std::string ListChoices(std::span<const std::string_view> candidates, std::span<const std::pair<size_t, size_t>> ranked)
{
    constexpr size_t kMaxListed = 48;
    constexpr size_t kNearestListed = 5;
    const bool listsAll = candidates.size() <= kMaxListed;
    std::string list;
    for (size_t i = 0; i < (listsAll ? candidates.size() : kNearestListed); ++i) {
        list.append(i == 0 ? "" : ", ").append(candidates[listsAll ? i : ranked[i].second].substr(0, kLongestName));
    }
    return listsAll ? "; the choices are " + list
                    : StrCat("; of ", candidates.size(), " choices the nearest are ", list);
}

} // namespace

std::string ToString(double value)
{
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string ToString(std::span<const int64_t> values) { return fmt::format("[{}]", fmt::join(values, ", ")); }

std::string Substitute(std::string_view pattern, std::span<const int64_t> values)
{
    std::array<int64_t, 4> numbers = {};
    std::copy_n(values.begin(), std::min(values.size(), numbers.size()), numbers.begin());
    try {
        return fmt::format(fmt::runtime(pattern), numbers[0], numbers[1], numbers[2], numbers[3]);
    } catch (const fmt::format_error &) { // a plug-in's stray brace must not end the process
        return std::string(pattern);
    }
}

std::string ListAlternatives(std::span<const std::string_view> names)
{
    std::string text;
    for (size_t i = 0; i < names.size(); ++i) {
        text.append(i == 0 ? "" : i + 1 == names.size() ? " or " : ", ").append(names[i]);
    }
    return text;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) { return std::ranges::equal(a, b, {}, Lower, Lower); }

std::string DidYouMean(std::string_view name, std::span<const std::string_view> candidates)
{
    constexpr size_t kMaxLetterPairs = size_t{1} << 26;
    name = name.substr(0, kLongestName);
    std::vector<std::pair<size_t, size_t>> ranked; // distances and indices
    size_t letterPairs = 0;
    for (const std::string_view candidate : candidates) {
        const std::string_view start = candidate.substr(0, kLongestName);
        letterPairs += name.size() * start.size();
        if (letterPairs > kMaxLetterPairs) {
            return "";
        }
        ranked.emplace_back(NameDistance(name, start), ranked.size());
    }
    if (ranked.empty()) {
        return "";
    }
    std::ranges::sort(ranked);
    // Someone may obey a hint without thinking, so it needs a slip of the hand that only one name explains.
    const size_t slips = std::min<size_t>((WithoutSuffix(name).size() + 1) / 4, 2);
    if (ranked[0].first <= slips && (ranked.size() == 1 || ranked[1].first > ranked[0].first)) {
        return StrCat("; did you mean \"", candidates[ranked[0].second], "\"?");
    }
    return ListChoices(candidates, ranked);
}

} // namespace Mki

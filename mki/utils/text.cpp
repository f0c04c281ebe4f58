#include "mki/utils/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <utility>
#include <vector>

namespace Mki {
namespace {

char Lower(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

// Insertions, deletions and replacements that turn one name into the other.
size_t EditDistance(std::string_view a, std::string_view b)
{
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), size_t{0});
    for (const char letter : a) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j < row.size(); ++j) {
            const size_t replaced = diagonal + (Lower(letter) == Lower(b[j - 1]) ? 0 : 1);
            diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
        }
    }
    return row.back();
}

// People leave off `ELEWISE_`, `Operation` and `Kernel`, so those count for nothing.
size_t NameDistance(std::string_view name, std::string_view candidate)
{
    std::string_view stem = candidate.substr(candidate.find('_') + 1);
    for (const std::string_view suffix : {"Operation", "Kernel"}) {
        stem.remove_suffix(stem.ends_with(suffix) ? suffix.size() : 0);
    }
    return std::min(EditDistance(name, candidate), EditDistance(name, stem));
}

} // namespace

std::string ToString(double value)
{
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string ToString(std::span<const int64_t> values)
{
    std::string text = "[";
    for (size_t i = 0; i < values.size(); ++i) {
        text += StrCat(i == 0 ? "" : ", ", values[i]);
    }
    return text + "]";
}

std::string Substitute(std::string_view pattern, std::span<const int64_t> values)
{
    std::string text;
    for (size_t i = 0; i < pattern.size(); ++i) {
        const bool isField = pattern[i] == '{' && i + 2 < pattern.size() && pattern[i + 2] == '}';
        const size_t index = isField ? static_cast<size_t>(pattern[i + 1] - '0') : values.size();
        if (index < values.size()) {
            text += ToString(values[index]);
            i += 2;
        } else {
            text += pattern[i];
        }
    }
    return text;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) { return std::ranges::equal(a, b, {}, Lower, Lower); }

std::string DidYouMean(std::string_view name, std::span<const std::string_view> candidates)
{
    // A name may be a stray blob, and a checkpoint may offer 100,000 candidates, so the work is bounded.
    constexpr size_t kLongestName = 128;
    constexpr size_t kMostLetterPairs = size_t{1} << 26;
    name = name.substr(0, kLongestName);
    std::string_view nearest;
    size_t least = SIZE_MAX;
    size_t letterPairs = 0;
    for (const std::string_view candidate : candidates) {
        const std::string_view start = candidate.substr(0, kLongestName);
        letterPairs += name.size() * start.size();
        if (letterPairs > kMostLetterPairs) {
            return "";
        }
        if (const size_t distance = NameDistance(name, start); distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return candidates.empty() ? "" : StrCat("; did you mean \"", nearest, "\"?");
}

} // namespace Mki

#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace Llm {

/// Prompt lookup: it guesses that a text which ends like an earlier part of itself also goes on like it.
class Drafter {
public:
    /// Appends `count` guessed tokens, or none if no match is long enough, and gives their number.
    int64_t Extend(std::vector<int64_t> &text, int64_t count) const
    {
        int64_t longest = 0;
        int64_t next = 0; // the token after that match, of which the latest wins
        for (int64_t end = std::ssize(text) - 1; end > 0 && longest < kMaxMatch; --end) {
            const auto earlier = text.rend() - end;
            const int64_t length =
                std::mismatch(earlier, earlier + std::min(end, kMaxMatch), text.rbegin()).first - earlier;
            next = length > longest ? end : next;
            longest = std::max(longest, length);
        }
        const int64_t drafted = longest >= neededMatch_ ? count : 0;
        for (int64_t i = 0; i < drafted; ++i) {
            text.push_back(text[next + i]);
        }
        return drafted;
    }

    /// A draft of which nothing is accepted has slowed its step, so the next one needs a longer match.
    void Learn(bool wasUseful)
    {
        neededMatch_ = std::clamp(wasUseful ? neededMatch_ / 2 : neededMatch_ * 2, kMinMatch, kMaxMatch);
    }

private:
    static constexpr int64_t kMinMatch = 3;
    static constexpr int64_t kMaxMatch = 48;

    int64_t neededMatch_ = kMinMatch;
};

} // namespace Llm

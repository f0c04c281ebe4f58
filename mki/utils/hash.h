#pragma once

#include <cstdint>
#include <string_view>

namespace Mki {

/// Folds `value` into `hash`. Quick rather than strong: tables confirm a hit by comparing keys.
constexpr uint64_t HashWord(uint64_t hash, uint64_t value)
{
    return ((hash << 23 | hash >> 41) ^ value) * 0x9E3779B97F4A7C15;
}

constexpr uint64_t HashText(uint64_t hash, std::string_view text)
{
    for (const char letter : text) {
        hash = HashWord(hash, static_cast<unsigned char>(letter));
    }
    return hash;
}

} // namespace Mki

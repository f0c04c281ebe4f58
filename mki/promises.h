#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "mki/enums.h"

namespace Mki {

/// What a kernel may guarantee, and a caller may require.
enum class Promise : uint8_t {
    STRIDED,         ///< It takes any strides.
    IN_PLACE,        ///< An output may be the same view as an input, where the operation allows that.
    BATCH_INVARIANT, ///< A row has the same bits whatever else is in the batch.
    REPEATABLE,      ///< The same call gives the same bits, with any thread count.
    NO_ALLOCATION,   ///< A launch allocates nothing.
};

/// The names in case files and reports, such as `batchInvariant`.
inline std::span<const Enumerator> MkiEnumerators(Promise)
{
    static constexpr Enumerator kNames[] = {
        {"strided", 0}, {"inPlace", 1}, {"batchInvariant", 2}, {"repeatable", 3}, {"noAllocation", 4}};
    return kNames;
}

struct Promises {
    uint32_t bits = 0;

    constexpr Promises() = default;
    constexpr Promises(Promise promise) : bits(1U << static_cast<uint32_t>(promise)) {}
    constexpr Promises(std::initializer_list<Promises> parts)
    {
        for (const Promises part : parts) {
            bits |= part.bits;
        }
    }

    constexpr bool Include(Promises other) const { return (bits & other.bits) == other.bits; }
    friend constexpr bool operator==(Promises, Promises) = default;
};

/// The promises that every kernel of our own makes.
inline constexpr Promises kOwnPromises = {Promise::REPEATABLE, Promise::NO_ALLOCATION};

/// As `inPlace, repeatable`.
inline std::string ToString(Promises promises)
{
    std::string text;
    for (const Enumerator &entry : MkiEnumerators(Promise())) {
        if (promises.Include(static_cast<Promise>(entry.value))) {
            text.append(text.empty() ? "" : ", ").append(entry.name);
        }
    }
    return text;
}

} // namespace Mki

#pragma once

// Ranking elements by comparing integers.

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/common/element.h"
#include "mki/utils/host_device.h"

namespace AsdOps {

/// Reverses the order of all numbers, so that the code for a maximum also finds a minimum. NaN stays NaN.
template <class Value> MKI_HOST_DEVICE Value Mirror(Value value)
{
    if constexpr (std::integral<Value>) {
        return ~value;
    } else {
        return -value;
    }
}

/// An unsigned integer that orders like `value`, which is of a type that kernels compute in. Both zeros have one key,
/// and every NaN has the highest.
template <class Value> MKI_HOST_DEVICE BitsOf<Value> OrderKey(Value value)
{
    using Key = BitsOf<Value>;
    constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
    const auto bits = std::bit_cast<Key>(value);
    if constexpr (std::integral<Value>) {
        return bits ^ kSign;
    } else {
        constexpr auto kInfinity = std::bit_cast<Key>(std::numeric_limits<Value>::infinity());
        const Key magnitude = bits & ~kSign;
        const Key key = bits >= kSign ? kSign - magnitude : kSign + magnitude;
        return magnitude > kInfinity ? ~Key{0} : key;
    }
}

/// An element's key and its index in its line, as one number. The lower rank comes first, and no two are equal, so any
/// sort of ranks is stable.
template <class Value> using RankOf = std::conditional_t<sizeof(Value) == sizeof(uint32_t), uint64_t, __uint128_t>;

/// The longest line that can be ranked. It leaves the highest rank unused, to pad with.
inline constexpr int64_t kMaxRankedLength = std::numeric_limits<uint32_t>::max();

template <class Value> MKI_HOST_DEVICE RankOf<Value> Rank(Value value, int64_t index, bool largestFirst)
{
    const BitsOf<Value> key = largestFirst ? ~OrderKey(value) : OrderKey(value);
    return RankOf<Value>{key} << (8 * sizeof(key)) | static_cast<uint32_t>(index);
}

template <class AnyRank> MKI_HOST_DEVICE int64_t IndexOfRank(AnyRank rank) { return static_cast<uint32_t>(rank); }

/// The float that was given this rank with `largestFirst`, but for the sign of a zero and the bits of a NaN.
MKI_HOST_DEVICE inline float FloatOfRank(RankOf<float> rank)
{
    constexpr uint32_t kSign = uint32_t{1} << 31;
    const auto key = static_cast<uint32_t>(~rank >> 32);
    return std::bit_cast<float>(key >= kSign ? key - kSign : kSign | (kSign - key));
}

} // namespace AsdOps

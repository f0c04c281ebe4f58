#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>

namespace Mki {

/// A set of enumerators below 32. It is a structural type, so that it can choose template instantiations.
template <class Enum> struct EnumSet {
    uint32_t bits = 0;

    constexpr EnumSet() = default;
    constexpr EnumSet(Enum member) : bits(1U << member) {}
    constexpr EnumSet(std::initializer_list<EnumSet> parts)
    {
        for (const EnumSet part : parts) {
            bits |= part.bits;
        }
    }

    constexpr bool Contains(Enum value) const { return value < 32 && ((bits >> value) & 1U) != 0; }

    /// Goes through the members in the order of their values.
    struct Iterator {
        uint32_t rest;

        constexpr Enum operator*() const { return static_cast<Enum>(std::countr_zero(rest)); }
        constexpr void operator++() { rest &= rest - 1; }
        constexpr bool operator==(const Iterator &) const = default;
    };
    constexpr Iterator begin() const { return {bits}; }
    constexpr Iterator end() const { return {0}; }
};

} // namespace Mki

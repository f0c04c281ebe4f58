#pragma once

// Pointwise functions of one element. GPU threads call these, and so does the CPU, lane by lane, for a function that
// has no vector form in cpu/functions-inl.h. They take and give the types of `ComputeOf`.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/common/element.h"
#include "mki/utils/host_device.h"

namespace AsdOps::Fn {

/// `Cost` is the time of one element, as a multiple of moving it. It decides how soon threads pay.
template <int Arity, int Cost = 1, bool GivesBool = false> struct Function {
    static constexpr int kArity = Arity;
    static constexpr int kCost = Cost;
    static constexpr bool kGivesBool = GivesBool;
};
template <int Arity> using Predicate = Function<Arity, 1, true>;

/// Integers as unsigned ones, whose arithmetic wraps.
template <class T> MKI_HOST_DEVICE auto Wrapping(T value)
{
    if constexpr (std::integral<T>) {
        return static_cast<std::make_unsigned_t<T>>(value);
    } else {
        return value;
    }
}

template <class T> MKI_HOST_DEVICE bool IsNaN(T value)
{
    if constexpr (std::integral<T>) {
        return false;
    } else {
        return std::isnan(value);
    }
}

struct Identity : Function<1> {
    template <class T> MKI_HOST_DEVICE static T Apply(T x) { return x; }
};
struct Where : Function<3> {
    template <class T> MKI_HOST_DEVICE static T Apply(uint8_t condition, T a, T b) { return condition != 0 ? a : b; }
};

struct Neg : Function<1> {
    template <class T> MKI_HOST_DEVICE static T Apply(T x) { return static_cast<T>(-Wrapping(x)); }
};
struct Abs : Function<1> {
    template <std::integral T> MKI_HOST_DEVICE static T Apply(T x) { return x < 0 ? Neg::Apply(x) : x; }
    template <std::floating_point T> MKI_HOST_DEVICE static T Apply(T x) { return std::fabs(x); }
};
struct Add : Function<2> {
    template <class T> MKI_HOST_DEVICE static T Apply(T a, T b) { return static_cast<T>(Wrapping(a) + Wrapping(b)); }
};
struct Sub : Function<2> {
    template <class T> MKI_HOST_DEVICE static T Apply(T a, T b) { return static_cast<T>(Wrapping(a) - Wrapping(b)); }
};
struct Mul : Function<2> {
    template <class T> MKI_HOST_DEVICE static T Apply(T a, T b) { return static_cast<T>(Wrapping(a) * Wrapping(b)); }
};
struct Div : Function<2, 2> {
    template <std::floating_point T> MKI_HOST_DEVICE static T Apply(T a, T b) { return a / b; }
    // The hardware traps on both of these divisors. The operation reports a zero.
    template <std::integral T> MKI_HOST_DEVICE static T Apply(T a, T b)
    {
        return b == 0 || b == -1 ? Mul::Apply(a, b) : a / b;
    }
};
struct Pow : Function<2, 12> {
    template <std::floating_point T> MKI_HOST_DEVICE static T Apply(T a, T b) { return std::pow(a, b); }
    template <std::integral T> MKI_HOST_DEVICE static T Apply(T base, T exponent)
    {
        if (exponent < 0 && base != 1 && base != -1) {
            return 0;
        }
        T power = 1;
        for (auto bits = Wrapping(exponent); bits != 0; bits >>= 1) {
            power = (bits & 1) != 0 ? Mul::Apply(power, base) : power;
            base = Mul::Apply(base, base);
        }
        return power;
    }
};
struct Max : Function<2> {
    template <class T> MKI_HOST_DEVICE static T Apply(T a, T b) { return a > b || IsNaN(a) ? a : b; }
};
struct Min : Function<2> {
    template <class T> MKI_HOST_DEVICE static T Apply(T a, T b) { return a < b || IsNaN(a) ? a : b; }
};

struct Equal : Predicate<2> {
    template <class T> MKI_HOST_DEVICE static uint8_t Apply(T a, T b) { return a == b; }
};
struct Less : Predicate<2> {
    template <class T> MKI_HOST_DEVICE static uint8_t Apply(T a, T b) { return a < b; }
};
struct Greater : Predicate<2> {
    template <class T> MKI_HOST_DEVICE static uint8_t Apply(T a, T b) { return a > b; }
};
struct And : Predicate<2> {
    template <class T> MKI_HOST_DEVICE static uint8_t Apply(T a, T b) { return a != 0 && b != 0; }
};
struct Or : Predicate<2> {
    template <class T> MKI_HOST_DEVICE static uint8_t Apply(T a, T b) { return a != 0 || b != 0; }
};
struct Not : Predicate<1> {
    template <class T> MKI_HOST_DEVICE static uint8_t Apply(T x) { return x == 0; }
};

struct Sqrt : Function<1, 4> {
    template <class T> MKI_HOST_DEVICE static T Apply(T x) { return std::sqrt(x); }
};
struct Rsqrt : Function<1, 6> {
    template <class T> MKI_HOST_DEVICE static T Apply(T x) { return 1 / std::sqrt(x); }
};
struct Reciprocal : Function<1, 3> {
    template <class T> MKI_HOST_DEVICE static T Apply(T x) { return 1 / x; }
};
struct Exp : Function<1, 3> {
    template <class T> MKI_HOST_DEVICE static T Apply(T x) { return std::exp(x); }
};
struct Log : Function<1, 5> {
    template <class T> MKI_HOST_DEVICE static T Apply(T x) { return std::log(x); }
};
struct Sin : Function<1, 4> {
    template <class T> MKI_HOST_DEVICE static T Apply(T x) { return std::sin(x); }
};
struct Cos : Function<1, 4> {
    template <class T> MKI_HOST_DEVICE static T Apply(T x) { return std::cos(x); }
};
struct Tanh : Function<1, 6> {
    template <class T> MKI_HOST_DEVICE static T Apply(T x) { return std::tanh(x); }
};
struct Erf : Function<1, 8> {
    template <class T> MKI_HOST_DEVICE static T Apply(T x) { return std::erf(x); }
};

/// For a 16-bit float it gives a float that has been rounded to odd, so that the store makes the only real rounding.
template <class To> struct Cast : Function<1> {
    template <class T> MKI_HOST_DEVICE static ComputeOf<To> Apply(T x)
    {
        if constexpr (std::same_as<To, bool>) {
            return x != 0;
        } else if constexpr (Mki::Is16BitFloat<To> && std::same_as<T, int64_t>) {
            return Mki::Detail::ToOddFloat(Mki::Detail::ToOddDouble(x));
        } else if constexpr (Mki::Is16BitFloat<To> && (std::same_as<T, double> || std::same_as<T, int32_t>)) {
            return Mki::Detail::ToOddFloat(x);
        } else if constexpr (std::integral<To> && std::floating_point<T>) {
            constexpr To kLowest = std::numeric_limits<To>::min();
            constexpr To kHighest = std::numeric_limits<To>::max();
            if (x >= static_cast<T>(kHighest) || x <= static_cast<T>(kLowest)) {
                return x > 0 ? kHighest : kLowest;
            }
            return IsNaN(x) ? To{0} : static_cast<To>(x);
        } else {
            return static_cast<ComputeOf<To>>(x); // NOLINT(bugprone-signed-char-misuse): int8 is a number here
        }
    }
};

} // namespace AsdOps::Fn

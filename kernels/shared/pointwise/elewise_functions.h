#pragma once

#include <array>

#include "asdops/params/elewise.h"
#include "kernels/shared/pointwise/formula.h"

namespace AsdOps::Pointwise {

/// A function whose inputs all have one dtype, which is one of `Dtypes`.
template <class F, Mki::DtypeSet Dtypes> struct ElewiseFunction {
    OpParam::Elewise::ElewiseType type;
    /// The start of its kernels' names. GPU code walks the list too, and nvcc drops a kernel that makes a
    /// `string_view`, without a word.
    const char *name;
};

/// The one list from which come the checks, the kernel entries and the kernels of both devices. `CAST` and `WHERE` mix
/// dtypes, and are not in it.
template <class Visit> constexpr void ForEachElewiseFunction(const Visit &visit)
{
    using enum OpParam::Elewise::ElewiseType;
    using Mki::kArithmeticDtypes, Mki::kRealDtypes;
    constexpr Mki::DtypeSet kLogicalDtypes = {kArithmeticDtypes, Mki::TENSOR_DTYPE_BOOL};
    visit(ElewiseFunction<Fn::Add, kArithmeticDtypes>{ELEWISE_ADD, "Add"});
    visit(ElewiseFunction<Fn::Sub, kArithmeticDtypes>{ELEWISE_SUB, "Sub"});
    visit(ElewiseFunction<Fn::Mul, kArithmeticDtypes>{ELEWISE_MUL, "Mul"});
    visit(ElewiseFunction<Fn::Div, kArithmeticDtypes>{ELEWISE_DIV, "Div"});
    visit(ElewiseFunction<Fn::Pow, kArithmeticDtypes>{ELEWISE_POW, "Pow"});
    visit(ElewiseFunction<Fn::Max, kArithmeticDtypes>{ELEWISE_MAX, "Max"});
    visit(ElewiseFunction<Fn::Min, kArithmeticDtypes>{ELEWISE_MIN, "Min"});
    visit(ElewiseFunction<Fn::Equal, kLogicalDtypes>{ELEWISE_EQUAL, "Equal"});
    visit(ElewiseFunction<Fn::Less, kArithmeticDtypes>{ELEWISE_LESS, "Less"});
    visit(ElewiseFunction<Fn::Greater, kArithmeticDtypes>{ELEWISE_GREATER, "Greater"});
    visit(ElewiseFunction<Fn::And, kLogicalDtypes>{ELEWISE_AND, "And"});
    visit(ElewiseFunction<Fn::Or, kLogicalDtypes>{ELEWISE_OR, "Or"});
    visit(ElewiseFunction<Fn::Neg, kArithmeticDtypes>{ELEWISE_NEG, "Neg"});
    visit(ElewiseFunction<Fn::Abs, kArithmeticDtypes>{ELEWISE_ABS, "Abs"});
    visit(ElewiseFunction<Fn::Exp, kRealDtypes>{ELEWISE_EXP, "Exp"});
    visit(ElewiseFunction<Fn::Log, kRealDtypes>{ELEWISE_LOG, "Log"});
    visit(ElewiseFunction<Fn::Sqrt, kRealDtypes>{ELEWISE_SQRT, "Sqrt"});
    visit(ElewiseFunction<Fn::Rsqrt, kRealDtypes>{ELEWISE_RSQRT, "Rsqrt"});
    visit(ElewiseFunction<Fn::Reciprocal, kRealDtypes>{ELEWISE_RECIPROCAL, "Reciprocal"});
    visit(ElewiseFunction<Fn::Sin, kRealDtypes>{ELEWISE_SIN, "Sin"});
    visit(ElewiseFunction<Fn::Cos, kRealDtypes>{ELEWISE_COS, "Cos"});
    visit(ElewiseFunction<Fn::Tanh, kRealDtypes>{ELEWISE_TANH, "Tanh"});
    visit(ElewiseFunction<Fn::Erf, kRealDtypes>{ELEWISE_ERF, "Erf"});
    visit(ElewiseFunction<Fn::Not, kLogicalDtypes>{ELEWISE_NOT, "Not"});
}

/// A table that an `elewiseType` indexes.
template <class Entry> using ByElewiseType = std::array<Entry, 64>;

struct ElewiseTraits {
    size_t arity = 0; ///< 0 for what is no function.
    int64_t cost = 1;
    bool givesBool = false;
};

inline constexpr ByElewiseType<ElewiseTraits> kElewiseTraits = [] {
    ByElewiseType<ElewiseTraits> table = {};
    table[OpParam::Elewise::ELEWISE_CAST] = {1, 1, false};
    table[OpParam::Elewise::ELEWISE_WHERE] = {3, 1, false};
    ForEachElewiseFunction([&]<class F, Mki::DtypeSet Dtypes>(ElewiseFunction<F, Dtypes> function) {
        table[function.type] = {F::kArity, F::kCost, F::kGivesBool};
    });
    return table;
}();

/// `make(formula)` for each function of the list and each of its dtypes.
template <class Entry, class Make> constexpr ByElewiseType<ByDtype<Entry>> ElewiseTable(const Make &make)
{
    ByElewiseType<ByDtype<Entry>> table = {};
    ForEachElewiseFunction([&]<class F, Mki::DtypeSet Dtypes>(ElewiseFunction<F, Dtypes> function) {
        table[function.type] = TableByDtype<Entry, Dtypes>([&]<class T>() { return make(FormulaOf<F, T>()); });
    });
    return table;
}

/// The same for a float32 scalar beside 16-bit floats, whose dtype indexes it. The scalar is input `Scalar`.
template <class Entry, size_t Scalar, class Make>
constexpr ByElewiseType<ByDtype<Entry>> ElewiseScalarTable(const Make &make)
{
    ByElewiseType<ByDtype<Entry>> table = {};
    ForEachElewiseFunction([&]<class F, Mki::DtypeSet Dtypes>(ElewiseFunction<F, Dtypes> function) {
        if constexpr (F::kArity == 2) {
            table[function.type] = TableByDtype<Entry, k16BitFloatDtypes>([&]<class T>() {
                using Out = std::conditional_t<F::kGivesBool, bool, T>;
                return make(std::conditional_t<Scalar == 0, Formula<F, Out, float, T>, Formula<F, Out, T, float>>());
            });
        }
    });
    return table;
}

/// Returns what a dtype can be cast to. A storage dtype goes only to and from the floats, and to itself.
constexpr Mki::DtypeSet CastResults(Mki::TensorDType from)
{
    if (Mki::InfoOf(from).isStorageOnly) {
        return {Mki::kFloatDtypes, from};
    }
    return Mki::kFloatDtypes.Contains(from) ? Mki::kAllDtypes : Mki::kComputeDtypes;
}

/// `make(formula)` for each cast, indexed by its source and then its result.
template <class Entry, class Make> constexpr ByDtype<ByDtype<Entry>> CastTable(const Make &make)
{
    return TableByDtype<ByDtype<Entry>, Mki::kAllDtypes>([&]<class From>() {
        return TableByDtype<Entry, CastResults(Mki::DtypeOf<From>())>(
            [&]<class To>() { return make(Formula<Fn::Cast<To>, To, From>()); });
    });
}

} // namespace AsdOps::Pointwise

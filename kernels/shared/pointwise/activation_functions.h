#pragma once

#include <array>
#include <string_view>

#include "asdops/params/activation.h"
#include "kernels/common/activations.h"
#include "kernels/shared/pointwise/formula.h"

namespace AsdOps::Pointwise {

/// The one list from which come the checks, the kernel entries and the kernels of both devices. It calls
/// `visit(function, type, name)`, where the name starts those of the kernels. A function of two inputs is gated.
template <class Visit> constexpr void ForEachActivation(const Visit &visit)
{
    using enum OpParam::Activation::ActivationType;
    visit(Fn::Relu(), ACTIVATION_RELU, "Relu");
    visit(Fn::Sigmoid(), ACTIVATION_SIGMOID, "Sigmoid");
    visit(Fn::Silu(), ACTIVATION_SILU, "Silu");
    visit(Fn::Gelu(), ACTIVATION_GELU, "Gelu");
    visit(Fn::GeluTanh(), ACTIVATION_GELU_TANH, "GeluTanh");
    visit(Fn::SwiGlu(), ACTIVATION_SWIGLU, "SwiGlu");
    visit(Fn::GeGlu(), ACTIVATION_GEGLU, "GeGlu");
    visit(Fn::Softplus(), ACTIVATION_SOFTPLUS, "Softplus");
    visit(Fn::Relu2(), ACTIVATION_RELU2, "Relu2");
    visit(Fn::GeGluErf(), ACTIVATION_GEGLU_ERF, "GeGluErf");
}

/// A table that an `activationType` indexes.
template <class Entry> using ByActivationType = std::array<Entry, 32>;

struct ActivationTraits {
    bool exists = false;
    bool isGated = false;
    int64_t cost = 1;
};

inline constexpr ByActivationType<ActivationTraits> kActivationTraits = [] {
    ByActivationType<ActivationTraits> table = {};
    ForEachActivation(
        [&]<class F>(F, size_t type, std::string_view) { table[type] = {true, F::kArity == 2, F::kCost}; });
    return table;
}();

/// `make(formula)` for each function of the list and each float dtype.
template <class Entry, class Make> constexpr ByActivationType<ByDtype<Entry>> ActivationTable(const Make &make)
{
    ByActivationType<ByDtype<Entry>> table = {};
    ForEachActivation([&]<class F>(F, size_t type, std::string_view) {
        table[type] = TableByDtype<Entry, Mki::kFloatDtypes>([&]<class T>() { return make(FormulaOf<F, T>()); });
    });
    return table;
}

inline bool IsClamped(const OpParam::Activation &param)
{
    return param.alpha != 1 || param.limit || param.upOffset != 0;
}

/// The same for `Fn::ClampedSwiGlu`, which serves the calls that have such settings.
template <class Entry, class Make> constexpr ByDtype<Entry> ClampedTable(const Make &make)
{
    return TableByDtype<Entry, Mki::kFloatDtypes>([&]<class T>() { return make(FormulaOf<Fn::ClampedSwiGlu, T>()); });
}

} // namespace AsdOps::Pointwise

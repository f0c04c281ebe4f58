#pragma once

// Random changes to a valid call. Most calls that are drawn from nothing fail the first check, while these reach the
// later ones, and often a kernel.

#include <cmath>
#include <limits>

#include "tests/core/drawn_case.h"

namespace Mki {

class Mutator {
public:
    explicit Mutator(std::mt19937_64 &generator) : source_({}, generator) {}

    /// The call of `described` without outputs, after a few changes or, now and then, after very many.
    LaunchParam Mutate(Case described, const Target &target)
    {
        if (const Dims extents = ExtentsOf(described); !extents.empty() && source_.OneIn(2)) {
            ReplaceExtent(described, extents[source_.Index(extents.size())], Number());
        }
        LaunchParam call;
        call.SetTarget(target);
        call.SetParam(described.param);
        for (const TensorSpec &input : described.inTensors) {
            call.AddInTensor({input.CallDesc()});
        }
        for (int64_t left = source_.OneIn(16) ? 20 : source_.Integer(0, 2); left > 0; --left) {
            ChangeAnything(call);
        }
        return call;
    }

    /// For a call that has its outputs.
    void MutateOutputs(LaunchParam &call)
    {
        for (Tensor &output : call.GetOutTensors()) {
            output.desc.strides = source_.OneIn(6) ? Strides(output.desc) : Dims();
        }
        if (source_.OneIn(6)) {
            call.SetTile(List(call.GetOutDesc(0).Rank()));
        }
    }

private:
    int64_t Number()
    {
        using Limits = std::numeric_limits<int64_t>;
        switch (source_.Index(8)) {
        case 0: return source_.OneOf<int64_t>({Limits::min(), -(int64_t{1} << 32), -9, -2, -1, Limits::max()});
        case 1: return (int64_t{1} << source_.OneOf({16, 31, 31, 32, 32})) + source_.Integer(-1, 1);
        case 2: return (int64_t{1} << source_.Integer(33, 62)) + source_.Integer(-1, 1);
        case 3: return source_.Extent(4096);
        default: return source_.Integer(0, 4);
        }
    }

    double Real()
    {
        return source_.OneOf<double>({0, 1, 0.5, 1e-45, 1e-30, 1e30, 3e38, INFINITY, NAN}) * source_.OneOf({1, 1, -1});
    }

    Dims List(size_t size)
    {
        Dims list(size, 0);
        std::ranges::generate(list, [this] { return Number(); });
        return list;
    }

    // One entry of the list changes, comes or goes.
    Dims Changed(Dims list)
    {
        if (list.empty() || source_.OneIn(4)) {
            list.push_back(source_.OneIn(2) ? 1 : Number());
            std::rotate(list.begin() + source_.Index(list.size()), list.end() - 1, list.end());
        } else if (source_.OneIn(3)) {
            list.pop_back();
        } else {
            list[source_.Index(list.size())] = Number();
        }
        return list;
    }

    Dims Strides(const TensorDesc &desc)
    {
        if (!desc.Validate().Ok() || source_.OneIn(3)) {
            return List(desc.Rank());
        }
        return source_.OneIn(4) ? Dims(desc.Rank(), 0) : Changed(desc.Strides());
    }

    // Enumerators go by number, so that there are some that have no name.
    FieldValue ValueFor(const FieldInfo &field, const FieldValue &old)
    {
        if (field.isOptional && source_.OneIn(4)) {
            return {};
        }
        switch (field.kind) {
        case FieldKind::BOOL: return source_.OneIn(2);
        case FieldKind::INTEGER: return std::clamp(Number(), field.min, field.max);
        case FieldKind::FLOAT: return Real();
        case FieldKind::SCALAR: return source_.OneIn(2) ? FieldValue(Real()) : FieldValue(Number());
        case FieldKind::ENUM:
            return source_.OneIn(4) ? int64_t{100} : field.enumerators[source_.Index(field.enumerators.size())].value;
        case FieldKind::INTEGER_LIST: break;
        }
        return Changed(std::holds_alternative<Dims>(old) ? std::get<Dims>(old) : Dims());
    }

    void ChangeParam(LaunchParam &call)
    {
        Any param = call.GetParam();
        // `Get` is unchecked, so any type gives the struct's address. `SetField` would refuse what C++ callers can
        // pass.
        void *object = const_cast<AsdOps::OpParam::PackWeight *>(&param.Get<AsdOps::OpParam::PackWeight>());
        if (const std::span<const FieldInfo> fields = param.Type()->fields(); !fields.empty()) {
            const FieldInfo &field = fields[source_.Index(fields.size())];
            field.set(object, ValueFor(field, field.get(object)));
        }
        call.SetParam(param);
    }

    void ChangeInput(LaunchParam::InTensors &inputs)
    {
        TensorDesc &desc = inputs[source_.Index(inputs.size())].desc;
        const auto dtype = static_cast<TensorDType>(source_.Index(kDtypes.size() + 2));
        switch (source_.Index(10)) {
        case 0: desc.dtype = dtype; break;
        case 1:
            std::ranges::for_each(inputs, [dtype, old = desc.dtype](Tensor &input) {
                input.desc.dtype = input.desc.dtype == old ? dtype : input.desc.dtype;
            });
            break;
        case 2:
            desc.format = static_cast<TensorFormat>(source_.Index(source_.OneIn(2) ? 5 : kFormatInfos.size() + 1));
            desc.groupSize = source_.OneOf({0, 0, 1, 32, 128, 256, -32, 1 << 30, INT32_MAX});
            break;
        case 3: desc = source_.OneIn(2) ? TensorDesc() : inputs[source_.Index(inputs.size())].desc; break;
        case 4:
        case 5:
        case 6: desc.dims = Changed(desc.dims); break;
        default: desc.strides = Strides(desc);
        }
    }

    void ChangeMachine(LaunchParam &call)
    {
        Target target = call.GetTarget();
        target.workers = source_.OneOf({0, 1, 2, 3, 64, Target::kMaxWorkers});
        if (target.IsCpu()) {
            target.localBytes = int64_t{1} << source_.Integer(0, 40);
            target.cacheBytes = int64_t{1} << source_.Integer(0, 40);
        }
        call.SetTarget(target);
    }

    void ChangeAnything(LaunchParam &call)
    {
        LaunchParam::InTensors &inputs = call.GetInTensors();
        const size_t choice = source_.Index(16);
        if (choice == 0) {
            ChangeMachine(call);
        } else if (choice == 1) {
            call.SetRequired(static_cast<Promise>(source_.Index(MkiEnumerators(Promise()).size())));
        } else if (choice == 2) {
            inputs.resize(source_.Index(inputs.size() + 3), inputs.empty() ? Tensor() : inputs.back());
        } else if (choice < 9 || inputs.empty()) {
            ChangeParam(call);
        } else {
            ChangeInput(inputs);
        }
    }

    Test::SampleSource source_;
};

} // namespace Mki

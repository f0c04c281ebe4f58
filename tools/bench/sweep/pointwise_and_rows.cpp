#include <algorithm>
#include <limits>

#include "asdops/params/activation.h"
#include "asdops/params/elewise.h"
#include "asdops/params/kv_cache_write.h"
#include "asdops/params/masked_fill.h"
#include "asdops/params/norm.h"
#include "asdops/params/rope.h"
#include "asdops/params/softmax.h"
#include "tools/bench/sweep/workloads.h"

namespace Mki::Tools {
namespace {

using namespace AsdOps::OpParam;

// The same dims, a bias, a factor for each row, a scalar, or any one axis left out.
Dims BroadcastingTo(ShapeSource &source, Dims dims)
{
    switch (source.Integer(0, 7)) {
    case 0: return {dims.back()};
    case 1: dims.back() = 1; break;
    case 2: return {};
    case 3: dims[source.Integer(0, std::ssize(dims) - 1)] = 1; break;
    default: break;
    }
    return dims;
}

DrawnCall DrawCast(ShapeSource &source, const TensorSpec &x)
{
    const TensorDType to =
        source.Dtype() == TENSOR_DTYPE_FLOAT
            ? source.OneOf({TENSOR_DTYPE_FLOAT16, TENSOR_DTYPE_BF16, TENSOR_DTYPE_DOUBLE, TENSOR_DTYPE_INT32})
            : source.OneOf({TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_FLOAT, TENSOR_DTYPE_INT64});
    return {Elewise{Elewise::ELEWISE_CAST, to}, {x}, StrCat(Describe(x), " to ", to)};
}

bool NeedsPositiveInput(Elewise::ElewiseType type)
{
    return type == Elewise::ELEWISE_POW || type == Elewise::ELEWISE_LOG || type == Elewise::ELEWISE_SQRT ||
           type == Elewise::ELEWISE_RSQRT;
}

DrawnCall DrawElewise(ShapeSource &source, Elewise::ElewiseType type)
{
    const Dims dims = source.Shape();
    const TensorSpec a = source.View(dims, NeedsPositiveInput(type) ? 0.125 : -4);
    const TensorSpec b = source.Dense(BroadcastingTo(source, dims));
    if (type == Elewise::ELEWISE_CAST) {
        return DrawCast(source, a);
    }
    if (type == Elewise::ELEWISE_WHERE) {
        const TensorSpec mask = RandomBools(BroadcastingTo(source, dims));
        return {Elewise{type}, {mask, a, b}, StrCat(Describe(a), " or ", Describe(b), " by ", Describe(mask))};
    }
    const bool isBinary = type < Elewise::ELEWISE_NEG;
    return isBinary ? DrawnCall{Elewise{type}, {a, b}, StrCat(Describe(a), " with ", Describe(b))}
                    : DrawnCall{Elewise{type}, {a}, Describe(a)};
}

DrawnCall DrawActivation(ShapeSource &source, Activation::ActivationType type)
{
    Dims dims = source.Shape();
    if (type == Activation::ACTIVATION_SWIGLU || type == Activation::ACTIVATION_GEGLU) {
        dims.back() += dims.back() % 2;
    }
    const TensorSpec x = source.View(dims);
    return {Activation{type}, {x}, Describe(x)};
}

DrawnCall DrawMaskedFill(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape());
    const TensorSpec mask = RandomBools(BroadcastingTo(source, x.desc.dims));
    return {
        MaskedFill{-std::numeric_limits<double>::infinity()}, {x, mask}, StrCat(Describe(x), " by ", Describe(mask))};
}

template <bool IsLog> DrawnCall DrawSoftmax(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape(), -8, 8);
    const int64_t axis = source.Axis(x.desc.dims);
    return {Softmax{axis, IsLog}, {x}, StrCat(Describe(x), ", axis ", axis)};
}

template <Norm::NormType Type> DrawnCall DrawNorm(ShapeSource &source)
{
    const TensorSpec x = source.View(source.Shape(2));
    const TensorSpec row = source.Dense({x.desc.dims.back()}, -1, 1);
    DrawnCall call = {Norm{Type}, {x, row, Type == Norm::LAYER_NORM ? row : TensorSpec()}, Describe(x)};
    if (source.OneIn(3)) {
        call.inputs.push_back(source.Dense(x.desc.dims));
        call.description += " with a residual";
    }
    return call;
}

// Two tensors [tokens, heads, size], which may be parts of one fused projection.
std::pair<TensorSpec, TensorSpec> Projections(ShapeSource &source, int64_t group)
{
    const int64_t size = source.AtMost(source.Elements(), {16, 64, 80, 128, 256});
    const int64_t heads = source.AtMost(source.Elements() / size / group, {1, 2, 3, 4, 8});
    const int64_t tokens = TimesIn(source.Elements(), group * heads * size);
    std::pair both = {source.Dense({tokens, group * heads, size}), source.Dense({tokens, heads, size})};
    if (source.OneIn(2)) {
        both.first.desc.strides = both.second.desc.strides = {(group + 2) * heads * size, size, 1};
    }
    return both;
}

DrawnCall DrawRope(ShapeSource &source, Rope::Pairing pairing)
{
    constexpr int64_t kPositions = 4096;
    const auto [q, k] = Projections(source, source.OneOf({1, 3, 4, 7}));
    const int64_t pairs = q.desc.dims[2] / (source.OneIn(4) ? 4 : 2);
    const TensorSpec table = {{.dtype = TENSOR_DTYPE_FLOAT, .dims = {kPositions, pairs}}, RandomSource()};
    return {Rope{pairing},
            {q, k, table, table, source.Indices({q.desc.dims[0]}, kPositions)},
            StrCat(Describe(q), " and ", Describe(k.desc.dims), ", ", pairs, " pairs")};
}

DrawnCall DrawKvCacheWrite(ShapeSource &source)
{
    const TensorSpec k = Projections(source, 2).second;
    const int64_t tokens = k.desc.dims[0];
    const int64_t pageSize = source.OneOf({16, 64, 256});
    const int64_t pages = (2 * tokens / pageSize) + 4;
    TensorSpec cache = source.Dense({pages, pageSize, k.desc.dims[1], k.desc.dims[2]});
    if (source.Dtype() == TENSOR_DTYPE_FLOAT && source.OneIn(2)) {
        cache.desc.dtype = TENSOR_DTYPE_FLOAT16;
    }
    return {KvCacheWrite{},
            {k, k, cache, cache, source.Indices({tokens}, pages * pageSize)},
            StrCat(Describe(k), " into ", cache.desc.dtype, " pages of ", pageSize),
            {{0, 2}, {1, 3}}};
}

} // namespace

void AddPointwiseAndRows(std::vector<Workload> &workloads)
{
    AddEachFunction<Elewise::ElewiseType>(workloads, "Elewise", kRealDtypes, 1, DrawElewise);
    AddEachFunction<Activation::ActivationType>(workloads, "Activation", kFloatDtypes, 1, DrawActivation);
    AddEachFunction<Rope::Pairing>(workloads, "Rope", kFloatDtypes, 2, DrawRope);
    workloads.insert(workloads.end(), {{"MaskedFill", "", kRealDtypes, 2, DrawMaskedFill},
                                       {"Softmax", "", kFloatDtypes, 3, DrawSoftmax<false>},
                                       {"Softmax", "LOG", kFloatDtypes, 2, DrawSoftmax<true>},
                                       {"Norm", "RMS", kFloatDtypes, 2, DrawNorm<Norm::RMS_NORM>},
                                       {"Norm", "LAYER", kFloatDtypes, 2, DrawNorm<Norm::LAYER_NORM>},
                                       {"KvCacheWrite", "", kFloatDtypes, 2, DrawKvCacheWrite}});
}

} // namespace Mki::Tools

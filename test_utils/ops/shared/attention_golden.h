#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "asdops/params/attention.h"
#include "asdops/params/paged_attention.h"
#include "asdops/params/ragged_attention.h"
#include "test_utils/float_util.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test::AttentionGoldens {

using AsdOps::OpParam::Attention;
using AsdOps::OpParam::PagedAttention;
using AsdOps::OpParam::RaggedAttention;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Dense attention over `[B, heads, positions, size]`. A paged or ragged call has one for each sequence.
struct Part {
    PagedAttention param;
    at::Tensor q;
    at::Tensor k;
    at::Tensor v;
    at::Tensor mask = {};
    int64_t firstToken = -1; // of a paged or ragged sequence
    at::Tensor ranges = {};  // `[Sq, 2]`, among the part's own keys
    at::Tensor vScales = {}; // `[1, Hk, Sk, 1]`, of an int8 cache

    // Its place in a tensor like the call's output.
    at::Tensor Within(const at::Tensor &y) const
    {
        return firstToken < 0 ? y : y.narrow(0, firstToken, q.size(2)).transpose(0, 1).unsqueeze(0);
    }
    double Scale() const { return param.scale ? *param.scale : 1 / std::sqrt(std::max<int64_t>(q.size(3), 1)); }

    // Returns which keys each query may see, as `[Sq, Sk]`, before the mask input is applied.
    at::Tensor Visible() const
    {
        const int64_t keys = k.size(2);
        if (ranges.defined()) {
            return at::arange(keys).ge(ranges.narrow(1, 0, 1)) & at::arange(keys).lt(ranges.narrow(1, 1, 1));
        }
        const at::Tensor ends = at::arange(1 - q.size(2), 1).mul(param.causal ? 1 : 0).add(keys).unsqueeze(1);
        const at::Tensor distances = ends - at::arange(keys);
        return distances.gt(0) & distances.le(param.window > 0 ? param.window : keys);
    }
};

struct Parts {
    std::vector<Part> parts = {};
    bool isDataBad = false;
    at::Tensor sinks = {};
};

/// Gives a part with `length` keys its tokens' key ranges, and returns the keys that it uses.
inline at::Tensor SelectKeys(const at::Tensor &keyRanges, int64_t length, Part &part, bool &isDataBad)
{
    const int64_t queries = part.q.size(2);
    if (!keyRanges.defined()) {
        const int64_t endOfFirst = part.param.causal ? length - queries + 1 : length;
        return at::arange(part.param.window > 0 ? std::max<int64_t>(endOfFirst - part.param.window, 0) : 0, length);
    }
    const at::Tensor ranges = Widen(keyRanges.narrow(0, part.firstToken, queries));
    const at::Tensor begins = ranges.select(1, 0);
    const at::Tensor ends = ranges.select(1, 1);
    const at::Tensor isGood = begins.ge(0) & begins.le(ends) & ends.le(length);
    isDataBad = isDataBad || AnyOf(~isGood & begins.ne(-1));
    const at::Tensor hasKeys = isGood & begins.lt(ends);
    const auto end = ends.where(hasKeys, 0).max().item<int64_t>();
    const auto first = begins.where(hasKeys, end).min().item<int64_t>();
    part.ranges = ranges.where(hasKeys.unsqueeze(1), 0) - first;
    return at::arange(first, end);
}

inline at::Tensor HeadsFirst(const at::Tensor &tokens) { return tokens.transpose(0, 1).unsqueeze(0); }

/// Sequences with bad data or no keys are left out, and so keep their zeros.
inline Parts PagedParts(const GoldenContext &context, PagedAttention param)
{
    const at::Tensor q = Input(context, 0);
    const at::Tensor table = Widen(Input(context, 3));
    const int64_t pages = Input(context, 1).size(0);
    const int64_t pageSize = Input(context, 1).size(1);
    const auto numberAt = [&](size_t input, int64_t index) { return Input(context, input)[index].item<int64_t>(); };
    param.causal = param.causal && !Input(context, 7).defined();
    Parts found = {.isDataBad = numberAt(4, 0) != 0, .sinks = Input(context, 6)};
    for (int64_t b = 0; b < table.size(0) && numberAt(4, 0) == 0; ++b) {
        const int64_t start = numberAt(4, b);
        const int64_t end = numberAt(4, b + 1);
        const int64_t length = numberAt(5, b);
        if (end < start || end > q.size(0)) {
            return {found.parts, true, found.sinks};
        }
        if (end == start) {
            continue;
        }
        if (length < (param.causal ? end - start : 0) || length > table.size(1) * pageSize) {
            found.isDataBad = true;
            continue;
        }
        Part part = {param, HeadsFirst(q.slice(0, start, end)), {}, {}, {}, start};
        const at::Tensor keys = SelectKeys(Input(context, 7), length, part, found.isDataBad);
        if (keys.numel() == 0) {
            continue;
        }
        const at::Tensor used = table[b].index_select(0, keys.floor_divide(pageSize));
        if (AnyOf(used.lt(0) | used.ge(pages))) {
            found.isDataBad = true;
            continue;
        }
        const auto gather = [&](size_t cache, size_t scales) {
            const auto ofKeys = [&](size_t input) {
                return Input(context, input).index({used, keys.remainder(pageSize)});
            };
            return HeadsFirst(Input(context, scales).defined() ? ofKeys(cache) * ofKeys(scales).unsqueeze(2)
                                                               : ofKeys(cache))
                .contiguous();
        };
        part.k = gather(1, 8);
        part.v = gather(2, 9);
        if (Input(context, 9).defined()) {
            part.vScales = HeadsFirst(Input(context, 9).index({used, keys.remainder(pageSize)}).unsqueeze(2));
            part.q = part.q.masked_fill(part.q.isinf(), std::numeric_limits<double>::quiet_NaN());
        }
        found.parts.push_back(part);
    }
    return found;
}

inline Parts RaggedParts(const GoldenContext &context, const PagedAttention &param)
{
    const at::Tensor queryStarts = Input(context, 3);
    const at::Tensor keyStarts = Input(context, 4).defined() ? Input(context, 4) : queryStarts;
    Parts found = {.isDataBad = AnyOf(queryStarts[0].ne(0) | keyStarts[0].ne(0)), .sinks = Input(context, 5)};
    for (int64_t b = 0, sequences = found.isDataBad ? 0 : queryStarts.size(0) - 1; b < sequences; ++b) {
        const auto slice = [b](const at::Tensor &tokens, const at::Tensor &starts) {
            const auto start = starts[b].item<int64_t>();
            const auto end = starts[b + 1].item<int64_t>();
            return start <= end && end <= tokens.size(0) ? HeadsFirst(tokens.slice(0, start, end)) : at::Tensor();
        };
        Part part = {param,
                     slice(Input(context, 0), queryStarts),
                     slice(Input(context, 1), keyStarts),
                     slice(Input(context, 2), keyStarts),
                     {},
                     queryStarts[b].item<int64_t>()};
        if (!part.q.defined() || !part.k.defined()) {
            return {found.parts, true, found.sinks};
        }
        const at::Tensor keys =
            part.q.size(2) != 0 ? SelectKeys(Input(context, 6), part.k.size(2), part, found.isDataBad) : at::arange(0);
        if (keys.numel() != 0) {
            part.k = part.k.narrow(2, keys[0].item<int64_t>(), keys.numel());
            part.v = part.v.narrow(2, keys[0].item<int64_t>(), keys.numel());
            found.parts.push_back(part);
        }
    }
    return found;
}

inline Parts PartsOf(const GoldenContext &context)
{
    const auto widened = [](const auto &param) { return PagedAttention{param.scale, param.causal, 0, param.softcap}; };
    if (const auto *dense = context.opDesc.specificParam.GetIf<Attention>()) {
        return {{{widened(*dense), Input(context, 0), Input(context, 1), Input(context, 2), Input(context, 3)}},
                false,
                Input(context, 4)};
    }
    if (const auto *ragged = context.opDesc.specificParam.GetIf<RaggedAttention>()) {
        return RaggedParts(context, widened(*ragged));
    }
    return PagedParts(context, context.opDesc.specificParam.Get<PagedAttention>());
}

inline at::Tensor Finite(const at::Tensor &values) { return values.nan_to_num(0, 0, 0); }

/// Adds up the weighted values. A plain matrix product would let NaN and infinities through from the skipped keys.
inline at::Tensor WeightedSums(const at::Tensor &weights, const at::Tensor &isSkipped, const at::Tensor &v)
{
    const at::Tensor sums = weights.matmul(Finite(v));
    for (const double special : {kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN()}) {
        if (const at::Tensor holds = std::isnan(special) ? v.isnan() : v.eq(special); AnyOf(holds)) {
            const at::Tensor isMet = (~isSkipped).to(at::kDouble).matmul(holds.to(at::kDouble)).gt(0);
            sums.add_(sums.new_zeros(sums.sizes()).masked_fill_(isMet, special));
        }
    }
    return sums;
}

/// y and the log-sum-exp, which has a last axis of 1 here, with the magnitudes for their tolerances.
struct Results {
    at::Tensor y;
    at::Tensor magnitudes;
    at::Tensor lse;
    at::Tensor ofLse;
};

/// A weight has its own rounding error and that of its score. `ofMagnitude` is the tolerance's share of a magnitude.
/// The log-sum-exp comes in as the sinks.
inline void Attend(const Part &part, double ofMagnitude, const Results &results)
{
    const double scoreShare = 8 * Ulp(TENSOR_DTYPE_FLOAT, 1) / ofMagnitude;
    const auto &[y, magnitudes, lse, ofLse] = results;
    const int64_t group = part.q.size(1) / part.k.size(1);
    const at::Tensor isHidden = ~part.Visible();
    for (int64_t head = 0; head < part.k.size(1); ++head) { // one at a time, to bound the memory
        const auto ofGroup = [&](const at::Tensor &tensor) { return tensor.narrow(1, head * group, group); };
        const at::Tensor q = Widen(ofGroup(part.q)) * part.Scale();
        const at::Tensor k = Widen(part.k.narrow(1, head, 1)).mT();
        const at::Tensor v = Widen(part.v.narrow(1, head, 1));
        const at::Tensor scores = q.matmul(k);
        const at::Tensor sizes = Finite(q).abs().matmul(Finite(k).abs());
        if (part.vScales.defined() && q.size(3) != 0) { // q may be rounded to int16
            sizes.add_(Finite(q).abs().amax(3, true) * Finite(k).abs().sum(2, true) / 65534 /
                       (scoreShare * ofMagnitude));
        }
        if (part.param.softcap > 0) {
            scores.div_(part.param.softcap).tanh_().mul_(part.param.softcap);
        }
        if (part.mask.defined()) {
            const at::Tensor mask = ofGroup(part.mask.expand({q.size(0), part.q.size(1), q.size(2), k.size(3)}));
            if (mask.is_floating_point()) {
                scores.add_(mask);
                sizes.add_(Finite(mask).abs());
            }
            scores.masked_fill_(mask.is_floating_point() ? mask.eq(-kInfinity) : mask.logical_not(), -kInfinity);
        }
        const at::Tensor isSkipped = scores.masked_fill_(isHidden, -kInfinity).eq(-kInfinity);
        const at::Tensor all = at::cat({scores, ofGroup(lse)}, -1);
        const at::Tensor weights = all.softmax(-1).narrow(-1, 0, scores.size(-1)).masked_fill(isSkipped, 0);
        ofGroup(lse).copy_(all.logsumexp(-1, true).masked_fill_(all.eq(kInfinity).any(-1, true),
                                                                std::numeric_limits<double>::quiet_NaN()));
        ofGroup(ofLse).add_((sizes * weights).sum(-1, true));
        const at::Tensor means = WeightedSums(weights, isSkipped, v);
        ofGroup(y).copy_(means);
        const at::Tensor ofMeans = sizes.mul_(weights).mul_(scoreShare).sum(-1, true) * means.abs();
        ofGroup(magnitudes).copy_(sizes.add_(weights).matmul(Finite(v).abs()) + ofMeans);
        if (part.vScales.defined()) { // and so may weight × scale, in blocks of 64 keys, whose codes reach 128
            const at::Tensor steps =
                Finite(weights).matmul(Finite(Widen(part.vScales.narrow(1, head, 1))).abs()) / 65534;
            ofGroup(magnitudes).add_(steps * 64 * 128 / ofMagnitude);
        }
    }
}

inline Status AttentionGolden(const GoldenContext &context)
{
    const Parts found = PartsOf(context);
    MKI_RETURN_IF_ERROR(context.ExpectDataError(found.isDataBad, ErrorCode::OUT_OF_RANGE));
    const TensorDType dtype = context.hostOutTensors.at(0).desc.dtype;
    const Tolerance tolerance = DefaultTolerance(context.opDesc.opName, context.opDesc.specificParam, dtype);
    const at::Tensor y = at::zeros(Output(context, 0).sizes(), at::kDouble);
    at::Tensor sinks = found.sinks.defined() ? Widen(found.sinks).unsqueeze(1) : y.new_full({1, 1}, -kInfinity);
    const at::Tensor lse = y.sum(-1, true) + (y.dim() == 4 ? sinks.unsqueeze(2) : sinks);
    const Results all = {y, y.clone(), lse, Finite(lse).abs() + 1};
    for (const Part &part : found.parts) {
        if (lse.numel() != 0) {
            Attend(part, tolerance.ofMagnitude,
                   {part.Within(y), part.Within(all.magnitudes), part.Within(lse), part.Within(all.ofLse)});
        }
    }
    MKI_RETURN_IF_ERROR(ExpectOutput(context, 0, Convert(y, ToAten(dtype)), all.magnitudes));
    return context.hostOutTensors.size() == 1
               ? Status()
               : ExpectOutput(context, 1, Convert(lse.squeeze(-1), at::kFloat), all.ofLse.squeeze(-1));
}

using Way = std::function<at::Tensor()>;

/// With `groupsHeads`, the query heads of a GQA group become extra queries of their key head, which is then read once.
inline Way ScaledDotProduct(const Part &part, bool groupsHeads)
{
    const int64_t queries = part.q.size(2);
    const int64_t keys = part.k.size(2);
    const int64_t group = part.q.size(1) / part.k.size(1);
    const bool hasWindow = part.ranges.defined() || (part.param.window > 0 && part.param.window < keys);
    const bool isCausal = part.param.causal && queries == keys && !hasWindow && !part.mask.defined() && !groupsHeads;
    std::optional<at::Tensor> mask;
    if (part.mask.defined() || (!isCausal && (hasWindow || (part.param.causal && queries > 1)))) {
        at::Tensor added = part.q.new_zeros({queries, keys}).masked_fill_(~part.Visible(), -kInfinity);
        if (part.mask.defined()) {
            added = part.mask.is_floating_point() ? added + part.mask.to(added.dtype())
                                                  : added.where(part.mask, -kInfinity);
        }
        mask = !groupsHeads ? added
                            : added.expand({part.q.size(0), part.q.size(1), queries, keys})
                                  .reshape({part.q.size(0), part.k.size(1), group * queries, keys});
    }
    const at::Tensor q =
        groupsHeads ? part.q.reshape({part.q.size(0), part.k.size(1), group * queries, part.q.size(3)}) : part.q;
    return [=] {
        return at::scaled_dot_product_attention(q, part.k.to(q.dtype()), part.v.to(q.dtype()), mask, 0, isCausal,
                                                part.Scale(), q.size(1) != part.k.size(1));
    };
}

/// The baseline gets its keys already gathered. LibTorch cannot write to a given output, so the copy is not timed.
inline Result<Baseline> Sdpa(const GoldenContext &context)
{
    const Parts found = PartsOf(context);
    const at::Tensor y = Output(context, 0).zero_();
    if (found.isDataBad || y.numel() == 0 || found.sinks.defined() || context.hostOutTensors.size() > 1 ||
        (!found.parts.empty() && found.parts[0].param.softcap > 0)) {
        return Fail(ErrorCode::UNSUPPORTED,
                    "LibTorch has no attention with a softcap, sinks, a log-sum-exp, bad data or no output");
    }
    std::vector<Baseline> calls;
    for (const Part &part : found.parts) {
        const Way plain = ScaledDotProduct(part, false);
        part.Within(y).copy_(plain());
        calls.push_back(AsBaseline(plain));
        // Grouping a long causal chunk would give up the skipping of what is masked.
        constexpr int64_t kMaxGroupedQueries = 128;
        if (part.q.size(1) != part.k.size(1) && part.q.size(2) <= kMaxGroupedQueries) {
            MKI_ASSIGN_OR_RETURN(calls.back(), Fastest({calls.back(), AsBaseline(ScaledDotProduct(part, true))}));
        }
    }
    return Baseline([calls] {
        for (const Baseline &call : calls) {
            MKI_RETURN_IF_ERROR(call());
        }
        return Status();
    });
}

} // namespace Mki::Test::AttentionGoldens

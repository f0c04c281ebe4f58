#pragma once

// What both devices do alike. They rank by keys, which are integers that order like the numbers that they stand for.

#include <cmath>

#include "kernels/common/order.h"
#include "kernels/common/tensor_view.h"
#include "kernels/moe_route/route/tiling/route_tiling.h"
#include "mki/data_error.h"

namespace AsdOps::MoeRouteOp {

inline constexpr Mki::DataErrorKind kBadTokenCount = {Mki::ErrorCode::OUT_OF_RANGE,
                                                      "MoeRouteOperation: tokenCount is {0}, outside 0..{1}"};
inline constexpr Mki::DataErrorKind kUndefinedScores = {
    Mki::ErrorCode::INVALID_ARGUMENT,
    "MoeRouteOperation: token {0} has a score that is NaN (from NaN in its logits or the bias, or from a softmax of "
    "+inf or of nothing but -inf)"};

/// The key of an expert or a group that is out of the running. It is below that of −inf.
inline constexpr uint32_t kNoKey = 0;

struct RouteCall {
    OpParam::MoeRoute param;
    int64_t tokens;
    int expertCount;
    TensorView logits;
    TensorView bias;
    TensorView tokenCount;
    TensorView weights;
    TensorView experts;

    static RouteCall Of(const Mki::KernelArgs &args)
    {
        const Mki::LaunchParam &launch = args.launch;
        const auto &tiling = args.Tiling<MoeRouteTilingData>();
        return {launch.GetParam<OpParam::MoeRoute>(), tiling.tokens,
                static_cast<int>(tiling.experts),     TensorView::In(launch, LOGITS),
                TensorView::In(launch, BIAS),         TensorView::In(launch, TOKEN_COUNT),
                TensorView::Out(launch, WEIGHTS),     TensorView::Out(launch, EXPERTS)};
    }

    MKI_HOST_DEVICE bool IsSoftmax() const { return param.scoring == OpParam::MoeRoute::SCORING_SOFTMAX; }
    MKI_HOST_DEVICE bool DropsGroups() const { return param.keptGroups != param.groups; }
    MKI_HOST_DEVICE bool RanksByLogits() const { return !bias.IsPresent() && !DropsGroups(); }
    MKI_HOST_DEVICE int GroupSize() const { return expertCount / static_cast<int>(param.groups); }
    MKI_HOST_DEVICE int64_t GivenCount() const { return tokenCount.IsPresent() ? tokenCount.Index(0) : tokens; }
    MKI_HOST_DEVICE bool IsCountBad() const { return GivenCount() < 0 || GivenCount() > tokens; }
    MKI_HOST_DEVICE int64_t LiveTokens() const { return IsCountBad() ? 0 : GivenCount(); }

    MKI_HOST_DEVICE uint32_t KeyOfGroup(const uint32_t *keys, int group) const
    {
        uint32_t best = kNoKey;
        uint32_t second = kNoKey;
        for (int expert = group * GroupSize(), end = expert + GroupSize(); expert < end; ++expert) {
            second = std::max(second, std::min(best, keys[expert]));
            best = std::max(best, keys[expert]);
        }
        const auto numberOf = [](uint32_t key) { return key == kNoKey ? 0 : FloatOfRank(~uint64_t{key} << 32); };
        return OrderKey(numberOf(best) + numberOf(second));
    }

    /// The score of a chosen expert, but for the divisor of a softmax. In float64 the scores that a bias can choose do
    /// not underflow before they are renormalised.
    MKI_HOST_DEVICE double Score(int64_t token, int64_t choice, float largestLogit) const
    {
        const double logit = logits.Float(token, experts.At<int64_t>(token, choice));
        return IsSoftmax() ? std::exp(logit - largestLogit) : 1 / (1 + std::exp(-logit));
    }

    MKI_HOST_DEVICE float Weight(double score, double sumOfChosen, float softmaxSum) const
    {
        const double divisor = param.renormalize ? sumOfChosen : IsSoftmax() ? softmaxSum : 1;
        return divisor == 0 ? 0 : static_cast<float>(score / divisor * param.scale);
    }

    MKI_HOST_DEVICE void Skip(int64_t token, int64_t choice) const
    {
        weights.At<float>(token, choice) = 0;
        experts.At<int64_t>(token, choice) = -1;
    }
};

} // namespace AsdOps::MoeRouteOp

// The golden follows the documented definition, because LibTorch's `multinomial` has another stream and draws zero
// weights. Only its Philox engine is used.
#include <ATen/core/PhiloxRNGEngine.h>
#include <ATen/ops/cumsum.h>
#include <ATen/ops/multinomial.h>
#include <ATen/ops/searchsorted.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "asdops/params/multinomial.h"
#include "test_utils/goldens/aten.h"

namespace Mki::Test {
namespace {

using AsdOps::OpParam::Multinomial;

struct RandomStream {
    uint64_t seed = 0;
    uint64_t offset = 0;
    uint64_t stream = 0;

    double Uniform(uint64_t draw) const
    {
        at::Philox4_32 engine(seed, stream);
        engine.set_offset(offset + draw);
        const uint64_t low = engine();
        const uint64_t high = engine();
        return static_cast<double>((high << 32 | low) >> 11) * 0x1p-53;
    }
};

bool IsUsable(const Multinomial &param, std::span<const double> weights)
{
    const int64_t needed = param.replacement ? 1 : param.numSamples;
    return std::ranges::all_of(weights, [](double weight) { return weight >= 0 && std::isfinite(weight); }) &&
           std::ranges::count_if(weights, [](double weight) { return weight > 0; }) >= needed;
}

// The index that `uniform` picks. That is `actual` if adding the weights in another order could have made it so.
int64_t Pick(std::span<const double> weights, std::span<const double> totals, double uniform, int64_t actual)
{
    const double target = uniform * totals.back();
    const double slack = 2 * static_cast<double>(totals.size()) * std::numeric_limits<double>::epsilon() * target;
    const auto firstAbove = [&](double total) { return std::ranges::upper_bound(totals, total) - totals.begin(); };
    const bool isPossible = actual >= firstAbove(target - slack) && actual <= firstAbove(target + slack) &&
                            actual < std::ssize(weights) && weights[actual] > 0;
    return isPossible ? actual : firstAbove(target);
}

// Replaces each of the kernel's draws by the expected one.
void CorrectDraws(const Multinomial &param, const RandomStream &random, std::span<double> weights,
                  std::span<int64_t> draws)
{
    std::vector<double> totals(weights.size());
    for (size_t draw = 0; draw < draws.size(); ++draw) {
        if (draw == 0 || !param.replacement) {
            std::partial_sum(weights.begin(), weights.end(), totals.begin());
        }
        draws[draw] = Pick(weights, totals, random.Uniform(draw), draws[draw]);
        if (!param.replacement) {
            weights[draws[draw]] = 0;
        }
    }
}

RandomStream StreamOf(const Multinomial &param, const at::Tensor &rng, int64_t row)
{
    if (!rng.defined()) {
        return {.seed = param.randSeed, .stream = static_cast<uint64_t>(row)};
    }
    const at::Tensor pair = rng.dim() == 1 ? rng : rng[row];
    return {.seed = static_cast<uint64_t>(pair[0].item<int64_t>()),
            .offset = static_cast<uint64_t>(pair[1].item<int64_t>())};
}

Status Golden(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Multinomial>();
    const at::Tensor weights = Widen(Input(context, 0)).clone(at::MemoryFormat::Contiguous);
    const int64_t length = weights.size(-1);
    std::vector<int64_t> dims = weights.sizes().vec();
    dims.back() = param.numSamples;
    const at::Tensor draws = weights.new_empty(dims, at::kLong).copy_(Output(context, 0));

    bool isAnyRowBad = false;
    for (int64_t row = 0; row < weights.numel() / length; ++row) {
        const std::span<double> rowWeights(weights.data_ptr<double>() + row * length, length);
        const std::span<int64_t> rowDraws(draws.data_ptr<int64_t>() + row * param.numSamples, param.numSamples);
        if (IsUsable(param, rowWeights)) {
            CorrectDraws(param, StreamOf(param, Input(context, 1), row), rowWeights, rowDraws);
        } else {
            std::ranges::fill(rowDraws, -1);
            isAnyRowBad = true;
        }
    }
    MKI_RETURN_IF_ERROR(context.ExpectDataError(isAnyRowBad, ErrorCode::INVALID_ARGUMENT));
    return ExpectOutput(context, 0, draws);
}

Result<Baseline> CumsumAndSearch(const GoldenContext &context)
{
    const auto &param = context.opDesc.specificParam.Get<Multinomial>();
    const at::Tensor weights = Input(context, 0);
    at::Tensor draws = Output(context, 0);
    Baseline direct =
        AsBaseline([=]() mutable { at::multinomial_out(draws, weights, param.numSamples, param.replacement); });
    if (!param.replacement && param.numSamples > 1) {
        return direct;
    }
    at::Tensor totals = weights.new_empty(weights.sizes(), c10::promoteTypes(weights.scalar_type(), at::kFloat));
    const at::Tensor total = totals.narrow(-1, -1, 1);
    const at::Tensor targets = totals.new_empty(draws.sizes());
    const Baseline search = AsBaseline([=]() mutable {
        at::cumsum_out(totals, weights, -1, totals.scalar_type());
        at::searchsorted_out(draws, totals, targets.uniform_().mul_(total), /*out_int32=*/false, /*right=*/true);
    });
    return Fastest({search, direct});
}

} // namespace

MKI_EXPORT_REFERENCE(MultinomialOperation, .golden = &Golden, .baseline = &CumsumAndSearch)

} // namespace Mki::Test

#include <ATen/ops/cumsum.h>
#include <ATen/ops/multinomial.h>
#include <ATen/ops/searchsorted.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "asdops/params/multinomial.h"
#include "test_utils/ops/shared/draw_golden.h"

namespace Mki::Test::MultinomialOp {
using namespace DrawGoldens;
namespace {

using AsdOps::OpParam::Multinomial;

bool IsUsable(const Multinomial &param, std::span<const double> weights)
{
    const int64_t needed = param.replacement ? 1 : param.numSamples;
    return std::ranges::all_of(weights, [](double weight) { return weight >= 0 && std::isfinite(weight); }) &&
           std::ranges::count_if(weights, [](double weight) { return weight > 0; }) >= needed;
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

Status MultinomialGolden(const GoldenContext &context)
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
            CorrectDraws(param, StreamOf(param.randSeed, Input(context, 1), row), rowWeights, rowDraws);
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

MKI_EXPORT_REFERENCE(MultinomialOperation, .golden = &MultinomialGolden, .baseline = &CumsumAndSearch)

} // namespace Mki::Test::MultinomialOp

#include <vector>

#include "asdops/params/adjust_logits.h"
#include "test_utils/ops/shared/draw_workloads.h"

namespace Mki::Test::AdjustLogitsOp {
using namespace DrawWorkloads;
namespace {

constexpr size_t kTokens = 1;
constexpr size_t kBiasIds = 7;
constexpr size_t kBitmask = 9;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const Dims dims = ShapeOfChoices(source, 256);
    const int64_t history = source.Magnitude(16, 4000);
    const auto setting = [&](double value) {
        return TensorSpec{{.dtype = TENSOR_DTYPE_FLOAT, .dims = {dims[0]}}, FillSource{value}};
    };
    DrawnCall call = {AsdOps::OpParam::AdjustLogits{},
                      {source.Dense(dims, -10, 10),
                       source.Indices({dims[0], history}, dims[1]),
                       {},
                       {},
                       setting(1.1),
                       setting(0.1),
                       setting(0.2)},
                      StrCat(Describe(dims), ", ", history, " earlier tokens"),
                      {{0, 0}}};
    if (dims[1] >= 64 && source.OneIn(2)) {
        call.inputs.resize(kBitmask);
        call.inputs.push_back({{.dtype = TENSOR_DTYPE_INT32, .dims = {dims[0], (dims[1] + 31) / 32}},
                               RandomSource{INT32_MIN, INT32_MAX}});
        call.description += ", a bitmask";
    }
    return call;
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 1, DrawWorkload}}; }

// In place and without a bitmask, only the named logits are touched.
void CountLogitsTouched(const GoldenContext &context, Cost &cost)
{
    const auto countOf = [&](size_t input) {
        const bool isPresent = input < context.hostInTensors.size() && context.hostInTensors[input].desc.IsPresent();
        return isPresent ? context.hostInTensors[input].Numel() : 0;
    };
    const int64_t named = std::min(countOf(kTokens) + countOf(kBiasIds), countOf(0));
    const int64_t bytes =
        (countOf(kBitmask) != 0 ? countOf(0) : named) * ElementSize(context.hostInTensors[0].desc.dtype);
    cost.bytesRead += bytes - cost.bytesWritten;
    cost.bytesWritten = bytes;
}

} // namespace

MKI_EXPORT_PROFILE(AdjustLogitsOperation, .accuracy = Always<Accuracy::SUM>, .adjustCost = CountLogitsTouched,
                   .workloads = Workloads)

} // namespace Mki::Test::AdjustLogitsOp

#include <algorithm>
#include <vector>

#include "asdops/params/multinomial.h"
#include "test_utils/ops/shared/draw_workloads.h"

namespace Mki::Test::MultinomialOp {
using namespace DrawWorkloads;
namespace {

using AsdOps::OpParam::Multinomial;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const Dims dims = ShapeOfChoices(source, 4096);
    const bool replaces = !source.OneIn(3);
    const int64_t most = replaces ? 4 * dims[1] : std::min<int64_t>(dims[1] / 2, 64);
    const int64_t draws = source.AtMost(most, {1, 1, 4, 16, 64, 1024, 16384});
    return {Multinomial{.numSamples = static_cast<uint32_t>(draws), .replacement = replaces},
            {source.Dense(dims, 0, 1)},
            StrCat(draws, " from each row of ", Describe(dims), replaces ? "" : ", without replacement")};
}

std::vector<Workload> Workloads() { return {{"", kFloatDtypes, 3, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(MultinomialOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::MultinomialOp

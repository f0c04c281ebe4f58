#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "asdops/params/transpose.h"
#include "test_utils/profile.h"

namespace Mki::Test::TransposeOp {
namespace {

using AsdOps::OpParam::Transpose;

DrawnCall DrawWorkload(ShapeSource &source)
{
    const Dims dims = source.Shape(source.OneOf<size_t>({2, 3}));
    Dims perm(dims.size(), 0);
    std::iota(perm.begin(), perm.end(), 0);
    while (std::ranges::is_sorted(perm)) {
        for (int64_t i = 1; i < std::ssize(perm); ++i) {
            std::swap(perm[i], perm[source.Integer(0, i)]);
        }
    }
    return {Transpose{perm}, {source.Dense(dims)}, StrCat(Describe(dims), " by ", perm)};
}

std::vector<Workload> Workloads() { return {{"", kRealDtypes, 3, DrawWorkload}}; }

} // namespace

MKI_EXPORT_PROFILE(TransposeOperation, .accuracy = Always<Accuracy::MOVED>, .workloads = Workloads)

} // namespace Mki::Test::TransposeOp

#include "tools/bench/sweep/sweep.h"

#include <algorithm>
#include <array>
#include <set>

#include "asdops/registry.h"
#include "mki/utils/hash.h"
#include "tools/bench/sweep/workloads.h"

namespace Mki::Tools {
namespace {

// Of a case's main tensor.
struct Size {
    std::string_view name;
    int64_t leastBytes;
    int64_t mostBytes;
};

constexpr int64_t kKiB = 1024;
constexpr int64_t kMiB = kKiB * kKiB;
constexpr std::array<Size, 5> kSizes = {{{"tiny", 64, kKiB},
                                         {"small", kKiB, 32 * kKiB},
                                         {"medium", 32 * kKiB, 512 * kKiB},
                                         {"large", 512 * kKiB, 8 * kMiB},
                                         {"huge", 24 * kMiB, 40 * kMiB}}};

Result<std::set<std::string_view>> SelectSizes(std::span<const std::string> wanted)
{
    std::vector<std::string_view> names(kSizes.size());
    std::ranges::transform(kSizes, names.begin(), &Size::name);
    std::set<std::string_view> selected;
    for (const std::string &name : wanted) {
        const auto found = std::ranges::find_if(names, [&](auto each) { return EqualsIgnoringCase(each, name); });
        if (found == names.end()) {
            return Fail(ErrorCode::NOT_FOUND, "no size is called \"", name, "\"", DidYouMean(name, names));
        }
        selected.insert(*found);
    }
    return wanted.empty() ? std::set(names.begin(), names.end()) : selected;
}

// In the order of their operations. A build may lack some.
Result<std::vector<Workload>> SelectWorkloads(std::span<const std::string> names)
{
    std::vector<Workload> workloads;
    for (const auto add : {AddPointwiseAndRows, AddMoves, AddReductionsAndDraws, AddProducts}) {
        add(workloads);
    }
    const auto operationOf = [](const Workload &workload) { return AutoGen::GetOpByName(workload.operation); };
    std::set<const Operation *> wanted;
    for (const std::string &name : names) {
        MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(name));
        if (std::ranges::count(workloads, operation, operationOf) == 0) {
            return Fail(ErrorCode::UNSUPPORTED, "the sweep has no cases for ", operation->GetName(),
                        ": it leaves out the collectives, which need ranks, and the operations of plug-ins");
        }
        wanted.insert(operation);
    }
    std::erase_if(workloads, [&](const Workload &workload) {
        return operationOf(workload) == nullptr || (!names.empty() && !wanted.contains(operationOf(workload)));
    });
    std::ranges::stable_sort(workloads, {}, &Workload::operation);
    return workloads;
}

// As `Reduce SUM`.
std::string LabelOf(const Workload &workload)
{
    return workload.function.empty() ? workload.operation : StrCat(workload.operation, " ", workload.function);
}

Case DrawCase(const Workload &workload, TensorDType dtype, const Size &size, uint64_t seed)
{
    ShapeSource source(seed, dtype, size.leastBytes, size.mostBytes);
    DrawnCall call = workload.draw(source);
    return {.name = StrCat(LabelOf(workload), " ", dtype, " ", size.name, ": ", call.description),
            .opName = workload.operation + "Operation",
            .param = call.param,
            .inTensors = std::move(call.inputs),
            .inPlace = std::move(call.inPlace),
            .minSpeedup = kLeastSweepSpeedup};
}

} // namespace

Result<std::vector<Case>> DrawSweep(const SweepRequest &request)
{
    MKI_ASSIGN_OR_RETURN(const std::set<std::string_view> sizes, SelectSizes(request.sizes));
    MKI_ASSIGN_OR_RETURN(const std::vector<Workload> workloads, SelectWorkloads(request.operations));
    std::vector<Case> cases;
    std::set<std::string> names;
    for (const Workload &workload : workloads) {
        const uint64_t seed = HashText(HashWord(1, static_cast<uint64_t>(request.seed)), LabelOf(workload));
        // Sizes are dealt in turn. Their count shares no factor with that of the dtypes, so all pairs come up.
        uint64_t turn = seed >> 32U;
        for (int64_t round = 0; round < workload.casesPerDtype * request.effort; ++round) {
            for (const TensorDType dtype : kDtypes) {
                if (!workload.dtypes.Contains(dtype)) {
                    continue;
                }
                const Size &size = kSizes[++turn % kSizes.size()];
                Case drawn = DrawCase(workload, dtype, size, HashWord(seed, turn));
                if (sizes.contains(size.name) && names.insert(drawn.name).second) {
                    cases.push_back(std::move(drawn));
                }
            }
        }
    }
    return cases;
}

} // namespace Mki::Tools

#include "tools/bench/sweep.h"

#include <algorithm>
#include <array>
#include <set>

#include "asdops/registry.h"
#include "mki/utils/hash.h"
#include "test_utils/profile.h"

namespace Mki::Tools {
namespace {

// A range of sizes for a case's main tensor.
struct Size {
    std::string_view name;
    int64_t minBytes;
    int64_t maxBytes;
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

struct NamedWorkload : Test::Workload {
    std::string operation; // without its suffix
};

// In the order of their operations.
Result<std::vector<NamedWorkload>> SelectWorkloads(std::span<const std::string> names)
{
    std::set<std::string_view> operations;
    for (const std::string &name : names) {
        MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(name));
        operations.insert(operation->GetName());
    }
    for (const Operation *operation : names.empty() ? GetOperations() : std::span<Operation *const>()) {
        operations.insert(operation->GetName());
    }
    std::vector<NamedWorkload> workloads;
    for (std::string_view operation : operations) {
        const auto list = Test::FindProfile(operation).workloads;
        if (list == nullptr && !names.empty()) {
            return Fail(ErrorCode::UNSUPPORTED, "the sweep has no cases for ", operation,
                        ": its profile has no workloads");
        }
        operation.remove_suffix(operation.ends_with("Operation") ? std::string_view("Operation").size() : 0);
        for (const Test::Workload &workload : list != nullptr ? list() : std::vector<Test::Workload>()) {
            workloads.push_back({workload, std::string(operation)});
        }
    }
    return workloads;
}

// As `Reduce SUM`.
std::string LabelOf(const NamedWorkload &workload)
{
    return workload.function.empty() ? workload.operation : StrCat(workload.operation, " ", workload.function);
}

Case DrawCase(const NamedWorkload &workload, TensorDType dtype, const Size &size, uint64_t seed)
{
    Test::ShapeSource source(seed, dtype, size.minBytes, size.maxBytes);
    Test::DrawnCall call = workload.draw(source);
    return {.name = StrCat(LabelOf(workload), " ", dtype, " ", size.name, ": ", call.description),
            .opName = std::string(AutoGen::GetOpByName(workload.operation)->GetName()),
            .param = call.param,
            .inTensors = std::move(call.inputs),
            .inPlace = std::move(call.inPlace),
            .minSpeedup = kMinSweepSpeedup};
}

} // namespace

Result<std::vector<Case>> DrawSweep(const SweepRequest &request)
{
    MKI_ASSIGN_OR_RETURN(const std::set<std::string_view> sizes, SelectSizes(request.sizes));
    MKI_ASSIGN_OR_RETURN(const std::vector<NamedWorkload> workloads, SelectWorkloads(request.operations));
    std::vector<Case> cases;
    std::set<std::string> names;
    for (const NamedWorkload &workload : workloads) {
        const uint64_t seed = HashText(HashWord(1, static_cast<uint64_t>(request.seed)), LabelOf(workload));
        // Sizes are chosen round-robin. Their count is coprime to that of the dtypes, so every pair comes up.
        uint64_t turn = seed >> 32U;
        for (int64_t round = 0; round < workload.casesPerDtype * request.effort; ++round) {
            for (const TensorDType dtype : workload.dtypes) {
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

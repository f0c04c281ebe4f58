// The records that are in force, and the hook by which selection finds them.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

#include "asdops/registry.h"
#include "mki/internal/fork_guard.h"
#include "mki/internal/hooks.h"
#include "mki/utils/log/log.h"
#include "op_desc/param_json.h"
#include "op_desc/tuning.h"

namespace Mki {
namespace {

struct UsableRecord {
    TuningRecord record;
    Any param;
};

// One operation's records. Those that leave the same extents open are found by a hash of all the others.
class RecordIndex {
public:
    void Add(UsableRecord usable)
    {
        const std::vector<TensorDesc> &inputs = usable.record.calls.inTensors;
        OpenAxes open(inputs.size());
        for (size_t i = 0; i < inputs.size(); ++i) {
            for (size_t axis = 0; axis < std::min(inputs[i].Rank(), kMaxRank); ++axis) {
                open[i][axis] = inputs[i].dims[axis] < 0;
            }
        }
        const uint64_t key = KeyOf(usable.param, open, [&](size_t i) -> const Dims & { return inputs[i].dims; });
        byOpenAxes_[open][key].push_back(records_.size());
        records_.push_back(std::move(usable));
    }

    // Those that may cover the call, in the order of the file.
    std::vector<const UsableRecord *> Candidates(const LaunchParam &launch) const
    {
        static const Dims kAbsent;
        const auto dimsOf = [&](size_t i) -> const Dims & {
            return launch.HasInTensor(i) ? launch.GetInDesc(i).dims : kAbsent;
        };
        std::vector<const UsableRecord *> candidates;
        for (const auto &[open, byKey] : byOpenAxes_) {
            if (const auto found = byKey.find(KeyOf(launch.GetParam(), open, dimsOf)); found != byKey.end()) {
                for (const size_t number : found->second) {
                    candidates.push_back(&records_[number]);
                }
            }
        }
        std::ranges::sort(candidates);
        return candidates;
    }

private:
    using OpenAxes = std::vector<std::array<bool, kMaxRank>>; // of each input

    template <class DimsOf> static uint64_t KeyOf(const Any &param, const OpenAxes &open, const DimsOf &dimsOf)
    {
        uint64_t key = param.Hash(0);
        for (size_t i = 0; i < open.size(); ++i) {
            const Dims &dims = dimsOf(i);
            for (size_t axis = 0; axis < std::min(dims.size(), kMaxRank); ++axis) {
                key = HashWord(key, open[i][axis] ? 0 : dims[axis]);
            }
        }
        return key;
    }

    std::vector<UsableRecord> records_;
    std::map<OpenAxes, std::unordered_map<uint64_t, std::vector<size_t>>> byOpenAxes_;
};

struct Machine {
    Hardware hardware;
    bool isThisCpu = false;
    /// By name, since a plug-in may replace an operation.
    std::unordered_map<std::string_view, RecordIndex> byOperation;
    mutable std::atomic<bool> hasWarned = false;

    bool Is(const Target &target) const { return target.IsCpu() ? isThisCpu : hardware == Hardware::Of(target); }

    Status Add(const TuningRecord &record)
    {
        MKI_ASSIGN_OR_RETURN(const Operation *operation, FindOperation(record.calls.opName));
        MKI_RETURN_IF_ERROR(operation->FindKernel(record.kernel).GetStatus());
        MKI_ASSIGN_OR_RETURN(const Any param, ParseParam(*operation->GetSpec().param, ToString(record.calls.param)));
        byOperation[operation->GetName()].Add({record, param});
        return {};
    }

    TunedChoice Find(const Operation &operation, const LaunchParam &launch, std::string *note) const
    {
        const auto found = byOperation.find(operation.GetName());
        if (found == byOperation.end()) {
            return {};
        }
        for (const UsableRecord *candidate : found->second.Candidates(launch)) {
            const auto &[record, param] = *candidate;
            if (param != launch.GetParam() || !record.calls.CoversTensors(launch)) {
                continue;
            }
            const int32_t threads = record.calls.threads;
            if (threads == 0 || threads == launch.GetTarget().workers) {
                const Result<const KernelRow *> row = operation.FindKernel(record.kernel);
                return {row.Ok() ? *row : nullptr, record.tile};
            }
            if (note != nullptr) {
                *note = StrCat("the record for this call is for ", threads, threads == 1 ? " thread" : " threads");
            }
        }
        return {};
    }
};

class Table {
public:
    explicit Table(Status failure) : failure_(std::move(failure)) {}

    Table(const Tuning &tuning, std::string name) : name_(std::move(name))
    {
        const Hardware thisCpu = Hardware::Of(Target::Cpu());
        for (const auto &[hardware, records] : tuning) {
            Machine &machine = machines_.emplace_back();
            machine.hardware = hardware;
            machine.isThisCpu = hardware == thisCpu;
            const bool mayBeUsed = machine.isThisCpu || hardware.device != DeviceKind::CPU;
            for (size_t i = 0; mayBeUsed && i < records.size(); ++i) {
                if (const Status status = machine.Add(records[i]); !status.Ok()) {
                    MKI_LOG(WARN) << name_ << ": a tuning record is ignored: " << status.Message();
                }
            }
        }
    }

    Result<TunedChoice> Find(const Operation &operation, const LaunchParam &launch, std::string *note) const
    {
        MKI_RETURN_IF_ERROR(failure_);
        WarnOfOtherHardware(launch.GetTarget());
        for (const Machine &machine : machines_) {
            if (machine.Is(launch.GetTarget())) {
                if (TunedChoice choice = machine.Find(operation, launch, note); choice.row != nullptr) {
                    return choice;
                }
            }
        }
        return TunedChoice();
    }

private:
    // Only a call says which GPU is meant. A file for this CPU and a GPU is no cause for a warning on either.
    void WarnOfOtherHardware(const Target &target) const
    {
        const bool hasOwn = std::ranges::any_of(machines_, [&](const Machine &each) { return each.Is(target); });
        for (const Machine &machine : machines_) {
            const bool isRival = !machine.Is(target) && (machine.hardware.device == target.device.kind || !hasOwn);
            if (isRival && !machine.hasWarned && !machine.hasWarned.exchange(true)) {
                MKI_LOG(WARN) << name_ << ": the tuning records for other hardware, " << ToString(machine.hardware)
                              << ", are ignored on " << ToString(Hardware::Of(target));
            }
        }
    }

    Status failure_;
    std::string name_;
    std::deque<Machine> machines_;
};

// Null for no records.
constinit std::atomic<const Table *> current = nullptr;
constinit std::atomic<bool> isSettled = false; // the environment has been read, or overruled
constinit Detail::ForkSafeMutex changing;

// A table is never freed, since another thread may be reading it. The caller holds `changing`.
template <class... Arguments> void Publish(const Arguments &...arguments)
{
    static auto *const kTables = new std::deque<Table>;
    current = &kTables->emplace_back(arguments...);
}

void ReadEnvironment()
{
    const std::scoped_lock lock(changing);
    const char *path = std::getenv("MKI_TUNING");
    if (!isSettled && path != nullptr && *path != '\0') {
        // An unusable file fails every call, lest it pass for a tuned run.
        if (const Result<Tuning> tuning = ReadTuning(path); tuning.Ok()) {
            Publish(*tuning, path);
        } else {
            Publish(tuning.GetStatus().At("MKI_TUNING"));
        }
    }
    isSettled = true;
}

} // namespace

constinit std::atomic<uint64_t> Detail::tuningEpoch = 0;

Result<TunedChoice> Detail::FindTuned(const Operation &operation, const LaunchParam &launch, std::string *note)
{
    if (!isSettled) [[unlikely]] {
        ReadEnvironment();
    }
    const Table *table = current;
    return table != nullptr ? table->Find(operation, launch, note) : TunedChoice();
}

Status LoadTuning(const std::filesystem::path &path)
{
    MKI_ASSIGN_OR_RETURN(const Tuning tuning, ReadTuning(path));
    const std::scoped_lock lock(changing);
    Publish(tuning, path.string());
    isSettled = true;
    ++Detail::tuningEpoch;
    return {};
}

void ClearTuning()
{
    const std::scoped_lock lock(changing);
    current = nullptr;
    isSettled = true;
    ++Detail::tuningEpoch;
}

} // namespace Mki

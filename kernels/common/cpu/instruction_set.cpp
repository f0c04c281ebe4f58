#include "kernels/common/cpu/instruction_set.h"

#include <hwy/highway.h>
#include <hwy/targets.h>
#include <hwy/timer.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <mutex>

#include "mki/utils/log/log.h"

namespace AsdOps {
using namespace Mki;
namespace {

std::string NameOf(int64_t target)
{
    if (target == HWY_AVX3 || target == HWY_NEON_WITHOUT_AES) {
        return target == HWY_AVX3 ? "avx512" : "neon";
    }
    std::string name = hwy::TargetName(target);
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    return name;
}

// One bit per target; a lower bit is a better target. Read once, before we disable any.
int64_t AvailableTargets()
{
    static const int64_t kTargets = (hwy::SupportedTargets() | HWY_STATIC_TARGET) & HWY_TARGETS;
    return kTargets;
}

int64_t Best(int64_t targets) { return targets & -targets; }

int64_t disabledTargets = 0;

Status Use(std::string_view name)
{
    std::string names;
    for (int64_t rest = AvailableTargets(); rest != 0; rest -= Best(rest)) {
        if (EqualsIgnoringCase(NameOf(Best(rest)), name)) {
            // Some kernels are also compiled for extensions of AVX-512 or NEON, which those names include.
            disabledTargets = Best(rest) == HWY_AVX3 || Best(rest) == HWY_NEON_WITHOUT_AES ? 0 : Best(rest) - 1;
            hwy::DisableTargets(disabledTargets);
            return {};
        }
        names += StrCat(names.empty() ? "" : ", ", NameOf(Best(rest)));
    }
    return Fail(ErrorCode::UNSUPPORTED, "instruction set \"", name, "\" is not among the available ones: ", names);
}

// An Arm core has no name, only a register with the numbers of its maker and model.
std::string ArmProcessorName()
{
    std::string identity;
    std::ifstream("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1") >> identity;
    return identity.empty() ? "an unnamed processor" : "Arm " + identity;
}

} // namespace

std::string ProcessorName()
{
    std::array<char, 100> name = {};
    const std::string text = hwy::platform::GetCpuString(name.data()) ? name.data() : ArmProcessorName();
    return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::string CurrentInstructionSet()
{
    ApplyInstructionSetVariable();
    return NameOf(Best(AvailableTargets() & ~disabledTargets));
}

Status UseInstructionSet(std::string_view name)
{
    ApplyInstructionSetVariable();
    return Use(name);
}

void ApplyInstructionSetVariable()
{
    static std::once_flag once;
    std::call_once(once, [] {
        const char *name = std::getenv("MKI_CPU_ISA");
        if (const Status status = name != nullptr && *name != '\0' ? Use(name) : Status(); !status.Ok()) {
            MKI_LOG(WARN) << "MKI_CPU_ISA is ignored: " << status.Message();
        }
    });
}

} // namespace AsdOps

#include "kernels/common/cpu/instruction_set.h"
#include "op_desc/tuning.h"

namespace Mki {

Hardware Hardware::Of(const Target &target)
{
    if (target.IsCpu()) {
        return {.processor = AsdOps::ProcessorName(), .instructionSet = AsdOps::CurrentInstructionSet()};
    }
    return {
        .device = target.device.kind, .computeCapability = target.computeCapability, .multiprocessors = target.workers};
}

std::string ToString(const Hardware &hardware)
{
    return hardware.device == DeviceKind::CPU ? StrCat(hardware.processor, " with ", hardware.instructionSet)
                                              : StrCat("an sm_", hardware.computeCapability, " GPU with ",
                                                       hardware.multiprocessors, " multiprocessors");
}

} // namespace Mki

// The pointwise functions that only move data, by the width of an element.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/common/cpu/move_kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/common/cpu/pointwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::HWY_NAMESPACE {
namespace {

BlockFunction CopyLoop(int64_t width)
{
    return Mki::VisitWidth(width, []<class T>() { return LoopOf(Formula<Fn::Identity, T, T>()); });
}

BlockFunction SelectLoop(int64_t width)
{
    return Mki::VisitWidth(width, []<class T>() { return LoopOf(Formula<Fn::Where, T, uint8_t, T, T>()); });
}

} // namespace
} // namespace AsdOps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps {

HWY_EXPORT(CopyLoop);
HWY_EXPORT(SelectLoop);

Mki::Status CopyOnCpu(const Mki::KernelArgs &args, const PointwiseTiling &tiling, const Operands &operands)
{
    RunPointwise(args, tiling, operands, HWY_DYNAMIC_DISPATCH(CopyLoop)(tiling.widths[0]));
    return {};
}

Mki::Status SelectOnCpu(const Mki::KernelArgs &args, const PointwiseTiling &tiling, const Operands &operands)
{
    RunPointwise(args, tiling, operands, HWY_DYNAMIC_DISPATCH(SelectLoop)(tiling.widths[0]));
    return {};
}

} // namespace AsdOps
#endif

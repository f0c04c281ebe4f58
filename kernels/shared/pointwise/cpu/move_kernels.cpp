// The pointwise functions that only move data, by the width of an element.
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/pointwise/cpu/move_kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/pointwise/cpu/pointwise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Pointwise::HWY_NAMESPACE {
namespace {

template <class T> void Copy(const PointwiseBlock &block)
{
    // The C library zeroes a long run with string instructions, which need not fetch the lines that they replace.
    constexpr int64_t kLongRun = 16384 / sizeof(T);
    const bool isLongRun = block.planes * block.rows == 1 && block.columns >= kLongRun && !block.nonTemporalStores;
    if (isLongRun && block.inputs[0].repeats && *reinterpret_cast<const T *>(block.inputs[0].data) == 0) {
        std::memset(block.output, 0, block.columns * sizeof(T));
    } else {
        LoopOf(Formula<Fn::Identity, T, T>())(block);
    }
}

BlockFunction CopyLoop(int64_t width)
{
    return Mki::VisitWidth(width, []<class T>() -> BlockFunction { return Copy<T>; });
}

BlockFunction SelectLoop(int64_t width)
{
    return Mki::VisitWidth(width, []<class T>() { return LoopOf(Formula<Fn::Where, T, uint8_t, T, T>()); });
}

} // namespace
} // namespace AsdOps::Pointwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::Pointwise {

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

} // namespace AsdOps::Pointwise
#endif

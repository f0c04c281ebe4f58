#include "kernels.h"

namespace Example {
namespace {

template <class Function> Mki::Status Map(const Mki::KernelArgs &args, const Function &function)
{
    const auto *x = args.In<float>(0);
    auto *y = args.Out<float>(0);
    AsdOps::ForEachRange(args, args.Tiling<FlatTiling>().split, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
            y[i] = function(x[i]);
        }
    });
    return {};
}

} // namespace

Mki::Status MulByScalarOnCpu(const Mki::KernelArgs &args)
{
    return Map(args, [factor = *args.In<float>(1)](float x) { return x * factor; });
}

Mki::Status SoftcapOnCpu(const Mki::KernelArgs &args)
{
    return Map(args, [cap = args.launch.GetParam<Softcap>().cap](float x) { return SoftcapOf(x, cap); });
}

} // namespace Example

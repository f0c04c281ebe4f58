#include "kernels/norm/norm/moments.cuh"

namespace AsdOps::NormOp {
namespace {

template <class T, bool Held> __device__ auto LoadOr(const RowPlace<T, Held> &place, RowOperand operand, float absent)
{
    using Elements = typename RowPlace<T, Held>::Elements;
    const Elements elements = place.Has(operand) ? place.Load(operand) : Elements::Repeating(Narrow<T>(absent));
    return [elements](int i) { return Widen<T>(elements.values[i]); };
}

struct Norm {
    using Param = OpParam::Norm;

    template <class Row> __device__ static void Run(Row &row, const Param &param)
    {
        const auto normalise = Normaliser::Of(row, param);
        row.Write([&](const auto &place) {
            return [&, weight = LoadOr(place, ROW_WEIGHT, 1), bias = LoadOr(place, ROW_BIAS, -0.0F)](float x, int i) {
                return normalise(x, weight(i) + param.weightOffset, bias(i));
            };
        });
    }
};

} // namespace

Mki::Status NormOnCuda(const Mki::KernelArgs &args) { return LaunchRows<Norm>(args, NormOperands(args)); }

} // namespace AsdOps::NormOp

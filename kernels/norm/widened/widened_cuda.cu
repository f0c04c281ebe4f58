#include "kernels/common/activations.h"
#include "kernels/common/cuda/any_float.cuh"
#include "kernels/norm/norm/moments.cuh"
#include "kernels/norm/widened/tiling/widened_tiling.h"

namespace AsdOps::NormOp {
namespace {

// A block's row, which each pass reads again through L1.
class WidenedRow {
public:
    __device__ WidenedRow(const WidenedNormCall &call, int64_t row)
        : call_(call), x_(call.x.rows.Offset(row)), residual_(call.residual.rows.Offset(row)),
          gate_(call.gate.rows.Offset(row)), row_(row)
    {
    }

    __device__ int64_t Length() const { return call_.tiling.length; }
    __device__ bool Any(bool isNeeded) const { return isNeeded; } // all threads have the same moments

    template <class Value> __device__ float Max(Value value) const
    {
        float maximum = -INFINITY;
        ForEach([&](int64_t column) { maximum = fmaxf(maximum, value(Gated(column, Sum(column)))); });
        return BlockReduce(maximum, [](float a, float b) { return fmaxf(a, b); });
    }

    // Summing in blocks keeps the error of a long sum down to that of a short one.
    template <class Add> __device__ RowTotals Sums(Add add) const
    {
        constexpr int kBlockTerms = 32;
        const auto combine = [](RowTotals a, RowTotals b) { return RowTotals{a.first + b.first, a.second + b.second}; };
        RowTotals totals = {0, 0};
        RowTotals ofBlock = {0, 0};
        int terms = 0;
        ForEach([&](int64_t column) {
            add(Gated(column, Sum(column)), ofBlock);
            if (++terms % kBlockTerms == 0) {
                totals = combine(totals, ofBlock);
                ofBlock = {0, 0};
            }
        });
        return BlockReduce(combine(totals, ofBlock), combine);
    }

    __device__ void Write(const Normaliser &normalise) const
    {
        const int64_t y = call_.y.rows.Offset(row_);
        const int64_t sums = call_.sum.rows.Offset(row_);
        ForEach([&](int64_t column) {
            const float sum = Sum(column);
            const float weight =
                call_.weight.IsPresent() ? Load(call_.weight, 0, column) + call_.param.weightOffset : 1;
            float result =
                normalise(Gated(column, sum), weight, call_.bias.IsPresent() ? Load(call_.bias, 0, column) : -0.0F);
            if (call_.gate.IsPresent() && !call_.param.gateFirst) {
                result = Fn::SwiGlu::Apply(Load(call_.gate, gate_, column), result);
            }
            StoreFloat(call_.y.tensor, y + call_.y.columns.Offset(column), result);
            if (call_.sum.IsPresent()) {
                StoreFloat(call_.sum.tensor, sums + call_.sum.columns.Offset(column), sum);
            }
        });
    }

private:
    template <class Visit> __device__ void ForEach(const Visit &visit) const
    {
#pragma unroll 1
        for (int64_t column = threadIdx.x; column < Length(); column += blockDim.x) {
            visit(column);
        }
    }

    __device__ static float Load(const NormOperand &operand, int64_t start, int64_t column)
    {
        return LoadFloat(operand.tensor, start + operand.columns.Offset(column));
    }

    __device__ float Sum(int64_t column) const
    {
        float x = Load(call_.x, x_, column);
        if (call_.residual.IsPresent()) {
            x += Load(call_.residual, residual_, column);
            VisitFloatDtype(call_.x.tensor.dtype, [&]<class T>() { x = Widen<T>(Narrow<T>(x)); });
        }
        return x;
    }

    __device__ float Gated(int64_t column, float sum) const
    {
        return call_.param.gateFirst ? Fn::SwiGlu::Apply(Load(call_.gate, gate_, column), sum) : sum;
    }

    const WidenedNormCall &call_;
    int64_t x_;
    int64_t residual_;
    int64_t gate_;
    int64_t row_;
};

__global__ void __launch_bounds__(WidenedNormTilingData::kMaxThreads, 1)
    WidenedNormKernel(const __grid_constant__ WidenedNormCall call)
{
    for (int64_t number = blockIdx.x; number < call.tiling.rows; number += gridDim.x) {
        const WidenedRow row(call, number);
        row.Write(Normaliser::Of(row, call.param));
    }
}

} // namespace

Mki::Status WidenedNormOnCuda(const Mki::KernelArgs &args)
{
    const auto call = WidenedNormCall::Of(args);
    return Launch(WidenedNormKernel, call.tiling.launch, args, call);
}

} // namespace AsdOps::NormOp

#include "kernels/shared/gemm/cpu/float_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/shared/gemm/cpu/float_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/shared/gemm/cpu/matrix-inl.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::Gemm::HWY_NAMESPACE {
namespace {

void WidenAnyRows(const FloatMatrix &from, float *to, int64_t toStride)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(from.tensor.dtype, [&]<class T>() {
        WidenMatrix<T>({reinterpret_cast<const T *>(from.tensor.data) + from.offset, from.strides}, from.rows,
                       from.columns, to, toStride);
    });
}

void NarrowAnyRows(const float *from, int64_t fromStride, const FloatMatrix &to)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(to.tensor.dtype, [&]<class T>() HWY_ATTR {
        NarrowMatrix<T>(from, fromStride, to.rows, to.columns,
                        {reinterpret_cast<T *>(to.tensor.data) + to.offset, to.strides});
    });
}

} // namespace
} // namespace AsdOps::Gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace AsdOps::Gemm {

HWY_EXPORT(WidenAnyRows);
HWY_EXPORT(NarrowAnyRows);

void WidenRows(const FloatMatrix &from, float *to, int64_t toStride)
{
    if (from.rows != 0 && from.columns != 0) {
        HWY_DYNAMIC_DISPATCH(WidenAnyRows)(from, to, toStride);
    }
}

void NarrowRows(const float *from, int64_t fromStride, const FloatMatrix &to)
{
    if (to.rows != 0 && to.columns != 0) {
        HWY_DYNAMIC_DISPATCH(NarrowAnyRows)(from, fromStride, to);
    }
}

void ZeroRows(const FloatMatrix &to)
{
    static constexpr std::array<float, 256> kZeros = {};
    for (int64_t column = 0; column < to.columns; column += std::ssize(kZeros)) {
        NarrowRows(kZeros.data(), 0,
                   {to.tensor, to.offset + column * to.strides.column, to.strides, to.rows,
                    std::min(std::ssize(kZeros), to.columns - column)});
    }
}

} // namespace AsdOps::Gemm
#endif

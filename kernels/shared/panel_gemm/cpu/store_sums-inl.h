// The epilogue of Linear's CPU kernels: add the bias, and round into y.

#if defined(MKI_PANEL_GEMM_STORE_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MKI_PANEL_GEMM_STORE_SUMS_INL_H
#undef MKI_PANEL_GEMM_STORE_SUMS_INL_H
#else
#define MKI_PANEL_GEMM_STORE_SUMS_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/shared/gemm/cpu/matrix-inl.h"
#include "kernels/shared/panel_gemm/linear_call.h"

HWY_BEFORE_NAMESPACE();
namespace AsdOps::PanelGemm::HWY_NAMESPACE {
using namespace Gemm::HWY_NAMESPACE;

/// A part of y, as float32 rows of whole vectors.
struct Sums {
    float *values = nullptr;
    int64_t stride = 0;
    int64_t firstRow = 0;
    int64_t rows = 0;
    int64_t firstColumn = 0;
    int64_t columns = 0;
};

/// Adds the bias, and rounds the sums into y. `yOffsets` may say where each row starts there.
HWY_NOINLINE inline void StoreSums(const LinearShape &shape, const LinearOperands &operands, const Sums &sums,
                                   const int64_t *yOffsets = nullptr)
{
    Mki::VisitDtype<Mki::kFloatDtypes>(operands.biasDtype, [&]<class T>() {
        const MatrixView<const T> bias = {static_cast<const T *>(operands.bias), {0, shape.biasStride}};
        AddMatrix(bias.From(0, sums.firstColumn), sums.rows, sums.columns, sums.values, sums.stride);
    });
    const int64_t together = yOffsets == nullptr && shape.yRows.dims.size() <= 1 ? sums.rows : 1; // if evenly spaced
    Mki::VisitDtype<Mki::kFloatDtypes>(operands.yDtype, [&]<class T>() {
        for (int64_t row = 0; row < sums.rows; row += together) {
            const int64_t ofY = sums.firstRow + row;
            const MatrixView<T> y = {static_cast<T *>(operands.y) +
                                         (yOffsets != nullptr ? yOffsets[ofY] : shape.yRows.Offset(ofY)),
                                     {shape.yRows.strides[0], shape.yStride}};
            NarrowMatrix(sums.values + row * sums.stride, sums.stride, together, sums.columns,
                         y.From(0, sums.firstColumn));
        }
    });
}

} // namespace AsdOps::PanelGemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

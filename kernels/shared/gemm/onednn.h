#pragma once

// oneDNN as kernel entries for MatMul and Linear.

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "kernels/common/work_split.h"
#include "kernels/shared/gemm/operands.h"

namespace AsdOps::Gemm {

/// Null in a build without oneDNN's headers.
Mki::KernelFunction OneDnnKernel();
Mki::Verdict CheckOneDnn(const Mki::LaunchParam &launch, const MatrixProduct &product);
Mki::Status OneDnnTiling(const Mki::LaunchParam &launch, const MatrixProduct &product, Mki::KernelInfo &info);
Mki::Status PrepareOneDnn(const Mki::LaunchParam &launch, Mki::KernelInfo &info);

using Triple = std::array<int64_t, 3>; // batch, rows, columns

struct SlabPlace {
    Triple first = {};
    Triple extents = {};
    size_t kind = 0; ///< A bit for each axis along which the slab is cut short.
};

/// A task has one slab: a run of each of the output's three axes.
struct OneDnnTilingData {
    MatrixProduct product = {};
    WorkSplit batch = {};
    WorkSplit rows = {};
    WorkSplit columns = {};

    int64_t Tasks() const { return batch.tasks * rows.tasks * columns.tasks; }

    SlabPlace Place(int64_t task) const
    {
        SlabPlace place;
        for (size_t axis = 0; const WorkSplit &split : {batch, rows, columns}) {
            place.first[axis] = task % split.tasks * split.itemsPerTask;
            place.extents[axis] = std::min(split.itemsPerTask, split.items - place.first[axis]);
            place.kind |= place.extents[axis] < split.itemsPerTask ? 1U << axis : 0;
            task /= split.tasks;
            ++axis;
        }
        return place;
    }
};
MKI_FIELDS(OneDnnTilingData, product, batch, rows, columns);

template <ProductOfCall ProductOf>
inline constexpr Mki::KernelFamily kOneDnn = Mki::Family<OneDnnTilingData>(
    "oneDnn", [](const Mki::LaunchParam &launch) { return CheckOneDnn(launch, ProductOf(launch)); },
    [](const Mki::LaunchParam &launch, Mki::KernelInfo &info) { return OneDnnTiling(launch, ProductOf(launch), info); },
    {}, PrepareOneDnn);

/// Adds the kernel entry for one dtype, if the build has oneDNN. One that does not come first is reached only by a pin
/// or a tuning file.
template <ProductOfCall ProductOf>
void AddOneDnnEntry(std::vector<Mki::KernelRow> &entries, std::string_view stem, Mki::TensorDType dtype,
                    bool comesFirst)
{
    if (OneDnnKernel() != nullptr) {
        entries.insert(comesFirst ? entries.begin() : entries.end(),
                       {Mki::StrCat(stem, Mki::KernelSuffix(dtype), "OneDnnKernel"),
                        &kOneDnn<ProductOf>,
                        {.inputs = {dtype, dtype}, .formats = Mki::TENSOR_FORMAT_ND},
                        OneDnnKernel()});
    }
}

} // namespace AsdOps::Gemm

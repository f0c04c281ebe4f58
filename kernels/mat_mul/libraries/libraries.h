#pragma once

// The rows that call other libraries.

#include <vector>

#include "kernels/common/matrix_product.h"
#include "mki/kernel_table.h"

namespace AsdOps {

/// Each puts its rows before those that they beat and after the others, or does nothing in a build without it.
void AddOneDnnRows(std::vector<Mki::KernelRow> &rows);
void AddCublasLtRows(std::vector<Mki::KernelRow> &rows);

/// Whether both libraries have a fast way for this product: one batch axis of matrices that lie by rows or by columns,
/// a bias that is one row in the output's dtype, and an output that lies by rows, in float32 or the factors' dtype.
Mki::Verdict CheckLibraryLayout(const Mki::LaunchParam &launch, const MatrixProduct &product);

} // namespace AsdOps

#pragma once

#include <vector>

#include "mki/kernel_table.h"

namespace AsdOps::MatMulOp {

/// Puts its rows before those that they beat and after the others, or does nothing in a build without oneDNN.
void AddOneDnnRows(std::vector<Mki::KernelRow> &rows);

} // namespace AsdOps::MatMulOp

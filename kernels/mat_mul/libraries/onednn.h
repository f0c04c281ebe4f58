#pragma once

#include <vector>

#include "mki/kernel_table.h"

namespace AsdOps::MatMulOp {

/// Puts oneDNN's kernel entries before those that they beat and after the others. It does nothing in a build without
/// oneDNN.
void AddOneDnnEntries(std::vector<Mki::KernelRow> &entries);

} // namespace AsdOps::MatMulOp

#pragma once

#include <string_view>
#include <vector>

#include "mki/kernel_table.h"

namespace AsdOps::Attention {

Mki::Status AttentionOnCpu(const Mki::KernelArgs &args);
Mki::Status AttentionOnCuda(const Mki::KernelArgs &args);

/// The kernel table of either operation, with names that begin with `stem`.
std::vector<Mki::KernelRow> AttentionEntries(std::string_view stem);

} // namespace AsdOps::Attention

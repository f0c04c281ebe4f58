#pragma once

// Benchmarks as bars against LibTorch and against the limit. Neither format loads another file or runs a script.

#include <span>
#include <string>
#include <string_view>

#include "tools/bench/benchmark.h"

namespace Mki::Tools {

/// A page with every figure, for any number of cases.
std::string ToHtml(std::span<const Benchmark> benchmarks, std::string_view hardware);

/// A picture of the bars alone, for a few cases.
std::string ToSvg(std::span<const Benchmark> benchmarks, std::string_view hardware);

} // namespace Mki::Tools

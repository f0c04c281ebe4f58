#pragma once

#include <span>
#include <string>

#include "tools/output/report.h"

namespace Mki::Tools {

/// A JUnit XML document with one suite. A case that ran unchecked counts as skipped.
std::string ToJunit(std::span<const CaseReport> reports);

} // namespace Mki::Tools

#pragma once

#include "op_desc/gguf.h"

namespace Mki::Detail {

/// Reads the header of one file, whether or not it has other parts.
Result<GgufFile> ReadGgufPart(const std::filesystem::path &path);

} // namespace Mki::Detail

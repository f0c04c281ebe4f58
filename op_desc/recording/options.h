#pragma once

#include <optional>

#include "op_desc/recording.h"

namespace Mki::Detail {

/// What `MKI_RECORD` and its companions ask for, if anything.
Result<std::optional<RecordOptions>> RecordOptionsFromEnvironment();

} // namespace Mki::Detail

#include "mki/version.h"

namespace Mki {

std::string_view Version() { return MKI_VERSION; }

} // namespace Mki

#include "test_utils/profile.h"

namespace Mki::Test::BroadcastOp {

MKI_EXPORT_PROFILE(BroadcastOperation, .accuracy = Always<Accuracy::MOVED>)

} // namespace Mki::Test::BroadcastOp

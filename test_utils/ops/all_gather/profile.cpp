#include "test_utils/profile.h"

namespace Mki::Test::AllGatherOp {

MKI_EXPORT_PROFILE(AllGatherOperation, .accuracy = Always<Accuracy::MOVED>)

} // namespace Mki::Test::AllGatherOp

#include "mki/internal/serial_scope.h"

#include <omp.h>

namespace Mki {

// The setting belongs to the calling thread, so no other is affected.
SerialScope::SerialScope() : previous_(omp_get_max_threads()) { omp_set_num_threads(1); }

SerialScope::~SerialScope() { omp_set_num_threads(previous_); }

} // namespace Mki

#include "asdops/tile_shape.h"

namespace Mki {

TileShape &TileShape::Current()
{
    thread_local TileShape current;
    return current;
}

} // namespace Mki

#pragma once

#include <memory>

#include "bindings/common/call.h"
#include "bindings/common/queue.h"

struct MkiContext {
    std::shared_ptr<Mki::Bindings::Queue> queue; // its programs share it
    Mki::Bindings::Call call = {};               // reused, so that a run allocates nothing
};

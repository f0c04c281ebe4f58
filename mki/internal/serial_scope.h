#pragma once

// Internal: for kernels that call a threaded library.

namespace Mki {

/// While it lives, OpenMP code that this thread calls stays on this thread. A task of `ParallelFor` can then call a
/// threaded library, whichever thread runs the task, and also in the child of a `fork`.
class SerialScope {
public:
    SerialScope();
    SerialScope(const SerialScope &) = delete;
    SerialScope &operator=(const SerialScope &) = delete;
    ~SerialScope();

private:
    int previous_;
};

} // namespace Mki

#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace Mki::Python {

/// Unlike nanobind's guard, it lets a daemon thread outlast the interpreter.
class ReleasedGil {
public:
    ReleasedGil() = default;
    ReleasedGil(const ReleasedGil &) = delete;
    ReleasedGil &operator=(const ReleasedGil &) = delete;
    ~ReleasedGil()
    {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            // Python is ending this thread by unwinding it, which would abort. It sleeps until the process is gone.
            while (true) {
                pause();
            }
        }
    }

private:
    PyThreadState *state_ = PyEval_SaveThread();
};

} // namespace Mki::Python

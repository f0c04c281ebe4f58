#pragma once

#include "mki/data_error.h"

namespace AsdOps {

/// Keeps the first of the errors that a CPU kernel reports to it, as a stream's record does for a GPU.
class FirstError {
public:
    void operator()(const Mki::DataError &error) { first_ = first_.kind != nullptr ? first_ : error; }
    Mki::Status ToStatus() const { return first_.ToStatus(); }

private:
    Mki::DataError first_;
};

} // namespace AsdOps

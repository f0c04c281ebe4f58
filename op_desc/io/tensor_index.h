#pragma once

// Finding a tensor by name, in the kinds of file that hold several.

#include "op_desc/tensor_file.h"

namespace Mki::Detail {

/// A tensor that cannot be read, such as one of another dtype, does not spoil the others.
using TensorIndex = std::map<std::string, Result<StoredTensor>, std::less<>>;
using IndexReader = Result<TensorIndex> (*)(const std::filesystem::path &);

/// `key` may be empty if the file has one tensor.
Result<StoredTensor> FindInIndex(const std::filesystem::path &path, std::string_view key, IndexReader read);

} // namespace Mki::Detail

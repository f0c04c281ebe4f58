#include "op_desc/io/tensor_index.h"

#include <vector>

#include "op_desc/io/file_stamp.h"

namespace Mki::Detail {
namespace {

// Cases name the tensors of a checkpoint one by one, and reading its header for each would take quadratic time.
class IndexCache {
public:
    // The result lasts until the next call.
    Result<const TensorIndex *> Get(const std::filesystem::path &path, IndexReader read)
    {
        const std::optional<FileStamp> stamp = FileStamp::Of(path);
        if (const auto known = files_.find(path.native());
            stamp && known != files_.end() && known->second.stamp == stamp && known->second.read == read) {
            return &known->second.index;
        }
        MKI_ASSIGN_OR_RETURN(TensorIndex index, read(path));
        if (entriesRead_ > kMaxEntries) {
            *this = {};
        }
        entriesRead_ += index.size() + 1;
        return &(files_[path.native()] = {stamp, read, std::move(index)}).index;
    }

private:
    static constexpr size_t kMaxEntries = size_t{1} << 18;

    struct File {
        std::optional<FileStamp> stamp;
        IndexReader read = nullptr;
        TensorIndex index;
    };

    std::map<std::string, File> files_;
    size_t entriesRead_ = 0;
};

} // namespace

Result<StoredTensor> FindInIndex(const std::filesystem::path &path, std::string_view key, IndexReader read)
{
    thread_local IndexCache cache;
    MKI_ASSIGN_OR_RETURN(const TensorIndex *index, cache.Get(path, read));
    if (key.empty() && index->size() > 1) {
        return InvalidArgument(path.string(), ": it has ", index->size(), " tensors, so give a key, such as \"",
                               index->begin()->first, "\"");
    }
    if (const auto found = key.empty() ? index->begin() : index->find(key); found != index->end()) {
        return found->second;
    }
    std::vector<std::string_view> keys;
    for (const auto &entry : *index) {
        keys.emplace_back(entry.first);
    }
    return Fail(ErrorCode::NOT_FOUND, path.string(), ": it has no tensor \"", key, "\"", DidYouMean(key, keys));
}

} // namespace Mki::Detail

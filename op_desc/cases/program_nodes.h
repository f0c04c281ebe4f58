#pragma once

#include <map>
#include <string>

#include "asdops/program.h"
#include "op_desc/json_cursor.h"

namespace Mki::Detail {

/// Reads the nodes of a program's file, and the names and extents that they are written in.
class NodeReader {
public:
    NodeReader(Program &program, bool hasTokens) : program_(program), hasTokens_(hasTokens) {}

    /// Each is an integer, or a text such as `tokens` or `2*tokens+1`.
    Result<ProgramDims> ReadDims(const JsonCursor &dims) const;
    /// `place` is for errors.
    Status Define(const JsonCursor &place, const std::string &name, const Value &value);
    Result<Value> Find(const JsonCursor &name) const;
    Status ReadNodes(const JsonCursor &nodes);

private:
    Result<Extent> ReadExtent(const JsonCursor &extent) const;
    Result<std::vector<Value>> FindAll(const JsonCursor &node, std::string_view key) const;
    Result<Values> ReadCall(const JsonCursor &node);
    Result<Values> ReadView(const JsonCursor &node, const JsonCursor &kind) const;
    Status ReadNode(const JsonCursor &node);
    std::string ExplainMissing(const std::string &name) const;

    Program &program_;
    bool hasTokens_;
    std::map<std::string, Value> values_;
    std::vector<JsonCursor> nodes_;
    size_t current_ = 0; // the node that is being read
};

} // namespace Mki::Detail

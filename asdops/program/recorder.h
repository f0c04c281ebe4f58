#pragma once

// Internal: builds a `Graph`, for `Program`, `Value` and the typed helpers.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "asdops/program/graph.h"
#include "mki/utils/function_ref.h"

namespace Mki::Detail {

class Recorder {
public:
    Recorder(std::string name, TokenRange tokens);

    /// Null for a default value.
    static Recorder *Of(const Value &value) { return value.recorder_; }

    Value Declare(std::string_view name, TensorRole role, const TensorDesc &base, const ProgramDims &dims);
    void Output(std::string_view name, const Value &value);
    Values Call(std::string_view opName, const Any &param, const std::vector<Value> &inputs,
                const NodeOptions &options);
    /// Records a view. `shape` receives a form with the value's dims and edits it into the view's, or returns an error.
    Value View(const Value &of, Form::Kind kind, FunctionRef<Status(Form &)> shape);
    void Rename(const Value &value, std::string_view name);

    const Form &FormOf(const Value &value) const { return graph_.FormOf(value.id_); }
    TensorDesc LargestOf(const Value &value) const { return graph_.LargestOf(value.id_); }
    /// Fits an extent that is linear in the token count through its sizes at the maximum count and at `ProbeCount`.
    Extent Fit(int64_t largest, int64_t probed) const;
    /// Shapes are inferred at this second token count too, which shows how each extent grows. It equals the maximum if
    /// the range has only one count.
    int64_t ProbeCount() const { return std::max(graph_.tokens.min, graph_.tokens.max - 1); }

    const Graph &GetGraph() const { return graph_; }
    const Status &GetStatus() const { return status_; }

private:
    /// Takes a step of the recording unless an earlier one has failed.
    void Attempt(FunctionRef<Status()> step);
    Result<size_t> IdOf(const Value &value) const;
    Status ClaimName(std::string_view name);
    Result<size_t> Intern(Form form);
    Result<size_t> AddValue(std::string_view name, size_t storage, size_t form);
    Result<size_t> AddStorage(std::string_view name, TensorRole role, const Form &form);
    Status FillNode(Graph::Node &node, const std::vector<Value> &inputs, const NodeOptions &options);
    Result<size_t> AddResult(Graph::Node &node, size_t output, const TensorDesc &probed, const Value &into);
    Status CheckAliases(Graph::Node &node, size_t output, size_t into) const;
    std::string DescribeInputs(const std::vector<Value> &inputs) const;

    Graph graph_;
    Status status_;
    std::vector<Placement> probed_; // each form, evaluated at `ProbeCount`
    std::map<std::vector<int64_t>, size_t> formIds_;
    std::set<std::string, std::less<>> boundNames_;
};

} // namespace Mki::Detail

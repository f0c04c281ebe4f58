#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "asdops/program.h"
#include "bindings/python/launch.h"
#include "bindings/python/program.h"
#include "bindings/python/values.h"
#include "op_desc/param_json.h"

namespace Mki::Python {
namespace {

using ExtentPair = std::pair<int64_t, int64_t>; // fixed, and for each token
using OptionalValues = std::vector<std::optional<Value>>;

ProgramDims ToExtents(const std::vector<ExtentPair> &pairs)
{
    ProgramDims dims;
    for (const auto &[fixed, perToken] : pairs) {
        dims.push_back({fixed, perToken});
    }
    return dims;
}

std::vector<Value> ToValues(const OptionalValues &given)
{
    std::vector<Value> values;
    for (const std::optional<Value> &value : given) {
        values.push_back(value.value_or(Value()));
    }
    return values;
}

Value Checked(const Program &program, const Value &value)
{
    Check(program.GetStatus());
    return value;
}

// Gives the outputs, and the parameters as JSON. The keywords are those of `mki.run`.
std::pair<std::vector<Value>, std::string> RecordCall(Program &program, const std::string &name,
                                                      const OptionalValues &inputs, const OptionalValues &into,
                                                      const nb::dict &keywords)
{
    const Operation &operation = *Unwrap(FindOperation(name));
    Bindings::Call call = NewCall(operation, Any(*operation.GetSpec().param));
    const Arguments arguments(call, Use::PLAN, nb::borrow<nb::args>(nb::make_tuple()),
                              nb::borrow<nb::kwargs>(keywords));
    const LaunchParam &launch = call.GetLaunch();
    const Values outputs = program.Call(name, launch.GetParam(), ToValues(inputs),
                                        {"", launch.GetPin(), launch.GetRequired(), launch.GetTile(), ToValues(into)});
    Check(program.GetStatus());
    std::vector<Value> values;
    values.reserve(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
        values.push_back(outputs[i]);
    }
    return {values, ToString(ToJson(launch.GetParam()))};
}

// `desc` has the tensor's dtype, strides and packing.
Value Declare(Program &program, const std::string &name, const TensorDesc &desc, const std::vector<ExtentPair> &dims,
              bool isState)
{
    const Value value = isState           ? program.State(name, desc.dtype, ToExtents(dims), desc.strides)
                        : desc.IsPacked() ? program.Input(name, desc)
                                          : program.Input(name, desc.dtype, ToExtents(dims), desc.strides);
    return Checked(program, value);
}

} // namespace

void BindRecorder(nb::module_ &module)
{
    nb::class_<Value>(module, "RecordedValue", nb::is_final())
        .def_prop_ro("dtype", [](const Value &value) { return ToString(value.GetDtype()); })
        .def_prop_ro("extents", [](const Value &value) {
            std::vector<ExtentPair> pairs;
            for (const Extent &extent : value.GetDims()) {
                pairs.emplace_back(extent.fixed, extent.perToken);
            }
            return pairs;
        });
    nb::class_<Program>(module, "Recorder", nb::is_final())
        .def("__init__",
             [](Program *self, const std::string &name, int64_t min, int64_t max) {
                 Check(Program(name, {min, max}).GetStatus());
                 new (self) Program(name, {min, max});
             })
        .def("declare", Declare)
        .def("call", RecordCall)
        .def("reshape",
             [](const Program &program, const Value &value, const std::vector<ExtentPair> &dims) {
                 return Checked(program, value.Reshape(ToExtents(dims)));
             })
        .def("narrow",
             [](const Program &program, const Value &value, int64_t axis, ExtentPair start, ExtentPair length) {
                 return Checked(program,
                                value.Narrow(axis, {start.first, start.second}, {length.first, length.second}));
             })
        .def("permute", [](const Program &program, const Value &value, nb::handle axes) {
            return Checked(program, value.Permute(ToDims(axes, "axes")));
        });
}

} // namespace Mki::Python

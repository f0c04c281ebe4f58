#include "bindings/python/function.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "asdops/registry.h"
#include "bindings/python/helpers.h"
#include "bindings/python/launch.h"
#include "bindings/python/values.h"

namespace Mki::Python {
namespace {

// It has found its operation and its fields once, so a call compares no names. `keywords` are all that its Python
// signature has, and end with those of the fields.
class NativeFunction {
public:
    NativeFunction(std::string name, const std::string &operation, const nb::dict &fixed,
                   const std::vector<std::string> &fields, std::vector<std::string> keywords)
        : name_(std::move(name)), operation_(*Unwrap(FindOperation(operation))), param_(*operation_.GetSpec().param),
          keywords_(std::move(keywords))
    {
        for (const auto [field, value] : fixed) {
            Check(param_.SetField(ToText(field, "a field"), ToFieldValue(value, "its value")));
        }
        const std::span<const FieldInfo> all = operation_.GetSpec().param->fields();
        for (const std::string &field : fields) {
            const auto found = std::ranges::find(all, field, &FieldInfo::name);
            if (found == all.end()) {
                Raise(PyExc_ValueError, operation, " has no field ", field);
            }
            fields_.push_back(&*found);
        }
    }

    nb::object Run(const nb::tuple &inputs, const nb::tuple &values, const nb::dict &options) const
    {
        CheckKeywords(options);
        for (const nb::handle input : inputs) {
            if (PyObject_TypeCheck(input.ptr(), reinterpret_cast<PyTypeObject *>(helpers.symbolicType.ptr()))) {
                return input.attr("record")(name_, inputs, values, options);
            }
        }
        Any param = param_;
        SVector<std::string_view> setFields;
        for (size_t i = 0; i < fields_.size(); ++i) {
            if (const nb::handle value = values[i]; !value.is_none()) {
                SetField(i, value, param);
                setFields.push_back(fields_[i]->name);
            }
        }
        Bindings::Call call = NewCall(operation_, param);
        const Arguments arguments(call, inputs, options, setFields);
        return CompleteAndLaunch(call, arguments);
    }

    void CheckKeywords(const nb::dict &options) const
    {
        for (const auto [key, value] : options) {
            if (const std::string_view keyword = ToText(key, "a keyword"); !IsOption(keyword, Use::RUN)) {
                std::string choices;
                for (const std::string &choice : keywords_) {
                    choices += choice + ", ";
                }
                Raise(PyExc_TypeError, "mki.", name_, " has no argument \"", keyword, "\"; it has ", choices,
                      "out, kernel, require, threads, tile, stream and communicator");
            }
        }
    }

private:
    void SetField(size_t index, nb::handle given, Any &param) const
    {
        const FieldInfo &field = *fields_[index];
        const std::string &keyword = keywords_[keywords_.size() - fields_.size() + index];
        FieldValue value = ToFieldValue(given, keyword);
        if (const auto *one = std::get_if<int64_t>(&value); one != nullptr && field.kind == FieldKind::INTEGER_LIST) {
            value = Dims{*one};
        }
        if (const Status status = param.SetField(field.name, value); !status.Ok()) {
            Check(status.At(StrCat("mki.", name_, ": the argument ", keyword)));
        }
    }

    std::string name_;
    const Operation &operation_;
    Any param_;
    std::vector<std::string> keywords_;
    std::vector<const FieldInfo *> fields_;
};

} // namespace

void BindFunction(nb::module_ &module)
{
    using Names = std::vector<std::string>;
    nb::class_<NativeFunction>(module, "NativeFunction", nb::is_final())
        .def(nb::init<std::string, const std::string &, const nb::dict &, const Names &, Names>())
        .def("run", &NativeFunction::Run);
}

} // namespace Mki::Python

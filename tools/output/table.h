#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace Mki::Tools {

/// Aligned columns for people. Cells may hold users' text, and a column with only empty cells is left out.
class Table {
public:
    struct Column {
        std::string heading;
        bool isNumeric = false;
    };

    explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

    /// Missing cells are empty. `remark` gets an indented line of its own below the row.
    void AddRow(std::vector<std::string> cells, const std::string &remark = "");
    std::string Render(size_t indent = 0) const;

private:
    struct Row {
        std::vector<std::string> cells;
        std::string remark;
    };

    std::string RenderCells(const std::vector<std::string> &cells, const std::vector<size_t> &widths) const;

    std::vector<Column> columns_;
    std::vector<Row> rows_;
};

} // namespace Mki::Tools

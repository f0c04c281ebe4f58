#include "tools/output/table.h"

#include <algorithm>

#include "tools/output/printable.h"

namespace Mki::Tools {

void Table::AddRow(std::vector<std::string> cells, const std::string &remark)
{
    cells.resize(columns_.size());
    std::ranges::transform(cells, cells.begin(), Printable);
    rows_.push_back({std::move(cells), Printable(remark)});
}

std::string Table::RenderCells(const std::vector<std::string> &cells, const std::vector<size_t> &widths) const
{
    std::string line;
    for (size_t i = 0; i < columns_.size(); ++i) {
        if (widths[i] != 0) {
            const std::string padding(widths[i] - std::min(widths[i], CountCharacters(cells[i])), ' ');
            line.append(columns_[i].isNumeric ? padding + cells[i] : cells[i] + padding).append("  ");
        }
    }
    return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
}

std::string Table::Render(size_t indent) const
{
    constexpr size_t kWidestColumn = 80; // a longer cell shifts its own row, not all of them
    std::vector<std::string> headings;
    std::vector<size_t> widths;
    for (size_t i = 0; i < columns_.size(); ++i) {
        size_t width = 0;
        for (const Row &row : rows_) {
            width = std::max(width, CountCharacters(row.cells[i]));
        }
        headings.push_back(columns_[i].heading);
        widths.push_back(width == 0 ? 0 : std::clamp(width, CountCharacters(headings[i]), kWidestColumn));
    }
    const std::string margin(indent, ' ');
    std::string text = rows_.empty() ? "" : margin + RenderCells(headings, widths);
    for (const Row &row : rows_) {
        text.append(margin).append(RenderCells(row.cells, widths));
        if (!row.remark.empty()) {
            text.append(margin).append("    ").append(row.remark).append("\n");
        }
    }
    return text;
}

} // namespace Mki::Tools

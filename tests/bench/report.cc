#include "report.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <stdexcept>

namespace bench {
namespace {

std::string cell_text(const Cell &cell) {
  if (std::isnan(cell.value))
    return "-";
  if (cell.unit == "%")
    return format("%.1f%%", cell.value);
  if (cell.unit == "count" || cell.unit == "bytes")
    return format("%.0f", cell.value);
  return format(cell.unit == "ratio" || cell.value < 10 ? "%.2f" : "%.1f", cell.value);
}

int column_width(const Cell &cell) { return std::max(int(cell.column.size()), 7); }

} // namespace

void Figures::add(const std::string &shape, double value) {
  if (!std::isnan(value))
    figures.emplace_back(value, shape);
}

Figures::Summary Figures::geomean() const {
  if (figures.empty())
    return {NAN, ""};
  double logarithms = 0;
  for (const auto &figure : figures)
    logarithms += std::log(figure.first);
  return {std::exp(logarithms / double(figures.size())), format("of %zu", figures.size())};
}

Figures::Summary Figures::median() const {
  if (figures.empty())
    return {NAN, ""};
  auto sorted = figures;
  std::sort(sorted.begin(), sorted.end());
  const size_t count = sorted.size();
  return {(sorted[(count - 1) / 2].first + sorted[count / 2].first) / 2, format("of %zu", count)};
}

Figures::Summary Figures::lowest() const {
  const auto found = std::min_element(figures.begin(), figures.end());
  return figures.empty() ? Summary{NAN, ""} : Summary{found->first, found->second};
}

Figures::Summary Figures::highest() const {
  const auto found = std::max_element(figures.begin(), figures.end());
  return figures.empty() ? Summary{NAN, ""} : Summary{found->first, found->second};
}

void Report::start_table(const std::string &name, const std::string &caption, const Names &labels) {
  suite = name;
  header_printed = false;
  label_width = 0;
  for (const auto &label : labels)
    label_width = std::max(label_width, int(label.size()));
  if (!labels.empty())
    std::printf("\n%s: %s\n", suite.c_str(), caption.c_str());
}

void Report::row(const std::string &label, const std::vector<Cell> &cells) {
  const auto print = [&](const std::string &first, auto text_of) {
    std::printf("%-*s", label_width, first.c_str());
    for (const Cell &cell : cells)
      std::printf("  %*s", column_width(cell), text_of(cell).c_str());
    std::printf("\n");
  };
  if (!header_printed)
    print("", [](const Cell &cell) { return cell.column; });
  header_printed = true;
  print(label, cell_text);
  std::fflush(stdout);
  for (const Cell &cell : cells)
    record(label, cell);
}

void Report::summary(const std::string &what, const Figures &figures) const {
  const auto mean = figures.geomean(), lowest = figures.lowest();
  if (!std::isnan(mean.value))
    std::printf("  %s: geomean %.3f %s, lowest %.3f on %s\n", what.c_str(), mean.value,
                mean.source.c_str(), lowest.value, lowest.source.c_str());
}

void Report::target(const std::string &what, const Figures::Summary &measured, Bound bound,
                    double limit) {
  const double value = measured.value;
  const auto [met, sign] = bound == Bound::at_least  ? std::pair(value >= limit, ">=")
                           : bound == Bound::at_most ? std::pair(value <= limit, "<=")
                                                     : std::pair(value < limit, "<");
  const std::string verdict = std::isnan(value) ? "not measured" : met ? "met" : "MISSED";
  const std::string figure = std::isnan(value) ? "-" : format("%.3f", value);
  const std::string source = measured.source.empty() ? "" : " (" + measured.source + ")";
  target_lines.push_back(format("%-12s %8s %2s %-5g  %s: %s%s", verdict.c_str(), figure.c_str(),
                                sign, limit, suite.c_str(), what.c_str(), source.c_str()));
  record(what, {format("target %s %g", sign, limit), verdict, value});
}

void Report::record(const std::string &label, const Cell &cell) {
  if (!std::isnan(cell.value))
    csv_lines.push_back(format("%s,\"%s\",%s,%s,%.9g", suite.c_str(), label.c_str(),
                               cell.column.c_str(), cell.unit.c_str(), cell.value));
}

void Report::print_targets() const {
  std::printf("\nThe project's targets, over the shapes and libraries measured above\n%s\n",
              join(target_lines, "\n").c_str());
}

void Report::write_csv(const std::string &path) const {
  std::ofstream file(path);
  if (!(file << join(csv_lines, "\n") << std::endl))
    throw std::runtime_error("cannot write " + path);
  std::printf("\nWrote %s\n", path.c_str());
}

} // namespace bench

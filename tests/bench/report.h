// Tables as they are measured, then the targets and the CSV.
#pragma once

#include "text.h"

namespace bench {

// One figure for each shape. NaN, which stands for not measured, is left out.
class Figures {
public:
  struct Summary {
    double value;
    std::string source;
  };

  void add(const std::string &shape, double value);
  Summary geomean() const;
  Summary median() const;
  Summary lowest() const;
  Summary highest() const;

private:
  std::vector<std::pair<double, std::string>> figures;
};

struct Cell {
  std::string column, unit;
  double value;
};

enum class Bound { at_least, at_most, under };

class Report {
public:
  // `labels` are the rows to come, which decide the first column's width.
  void start_table(const std::string &name, const std::string &caption, const Names &labels);
  // Every row of a table has the same columns.
  void row(const std::string &label, const std::vector<Cell> &cells);
  void summary(const std::string &what, const Figures &figures) const;
  void target(const std::string &what, const Figures::Summary &measured, Bound bound, double limit);

  bool has_figures() const { return csv_lines.size() > 1; }
  void print_targets() const;
  void write_csv(const std::string &path) const;

private:
  void record(const std::string &label, const Cell &cell);

  std::string suite;
  int label_width = 0;
  bool header_printed = false;
  Names target_lines, csv_lines{"suite,row,column,unit,value"};
};

} // namespace bench

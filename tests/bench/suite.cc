#include "suite.h"

#include "samebits_library.h"

#include <stdexcept>

namespace bench {

Run::Run(const Options &options)
    : options(options), libraries(open_libraries(options)), isa(Samebits(options.settings).isa()) {
  for (const auto &name : options.only)
    if (contenders_named(libraries, {name}).empty())
      throw std::invalid_argument("--only: '" + name + "' is unknown, or is not installed");
}

Shapes Run::shapes(const Shapes &own) const {
  Shapes chosen;
  for (const Shape &shape : options.shapes.empty() ? own : options.shapes) {
    const auto matches = [&](auto &text) { return shape.name.find(text) != std::string::npos; };
    const Names &filters = options.filters;
    if (filters.empty() || std::any_of(filters.begin(), filters.end(), matches))
      chosen.push_back(shape);
  }
  return chosen;
}

std::vector<Contender> Run::contenders(Names own) const {
  if (contains(own, "samebits"))
    own.emplace_back("other");
  if (contains(own, "samebits-packed"))
    own.emplace_back("other-packed");
  if (contains(own, "samebits-last"))
    own.emplace_back("other-last");
  return contenders_named(libraries, options.only.empty() ? own : options.only);
}

Shapes Run::start_table(const std::string &suite, const std::string &caption, const Shapes &own) {
  Shapes chosen = shapes(own);
  Names labels;
  for (const Shape &shape : chosen)
    labels.push_back(shape.name);
  report.start_table(suite, caption, labels);
  return chosen;
}

} // namespace bench

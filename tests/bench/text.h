// Small helpers for strings and lists of them.
#pragma once

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

namespace bench {

using Names = std::vector<std::string>;

template <class... Values> std::string format(const char *pattern, Values... values) {
  std::string text(size_t(std::snprintf(nullptr, 0, pattern, values...)), '\0');
  std::snprintf(text.data(), text.size() + 1, pattern, values...);
  return text;
}

// Never empty: a text with no separator is one field.
inline Names split(const std::string &text, char separator) {
  Names fields(1);
  for (const char letter : text)
    if (letter == separator)
      fields.emplace_back();
    else
      fields.back() += letter;
  return fields;
}

inline std::string join(const Names &names, const std::string &separator) {
  std::string text;
  for (const auto &name : names)
    text += (text.empty() ? "" : separator) + name;
  return text;
}

inline bool contains(const Names &names, const std::string &name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

} // namespace bench

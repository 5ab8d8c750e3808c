#!/bin/sh
# Prints each instruction in the given PTX files that could give other bits than a CPU's, after its
# function's name. Fails if there is one, or if there is no code.
exec awk '
/\.(entry|func) / { name = $NF; sub(/\(.*/, "", name) }
/^[ \t{]+(@!?%?[a-z0-9_]+[ \t]+)?[a-z]/ {
  instructions++
  for (i = 1; i <= NF; i++) {
    word = $i
    sub(/^\{/, "", word)
    floating = word ~ /\.(b?f16|f32|f64)(x2)?(\.|$)/
    if (word ~ /^(mma|wmma|wgmma|tcgen05)\./ || word ~ /^[a-z].*\.(approx|ftz|full|tf32)(\.|$)/ ||
        (floating && word ~ /^(atom|red|redux|multimem|cp\.reduce|mad)\./) ||
        (floating && word ~ /^(add|sub|mul|fma|div|sqrt|rcp)\./ && word !~ /\.rn\.f(32|64)$/)) {
      print name ": " word
      found++
    }
  }
}
END {
  if (!instructions) print "no instructions to check"
  exit found || !instructions
}' "$@"

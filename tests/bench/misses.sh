#!/usr/bin/env bash
# Counts a matmul's cache misses with cachegrind, for the caches of several CPUs.
# usage: misses.sh PROGRAM ["M N K LAYOUT"...]
set -euo pipefail
program=$1
shift
(($#)) || set -- "192 192 3072 packed" "504 192 1024 nk" "72 192 2624 nk" "32 96 16384 nk" "8 768 3072 kn"

# The first level's size in KiB and its ways, then the second's: Zen 3, Zen 4 and Skylake-SP,
# Ice Lake, Sapphire Rapids, Neoverse.
caches=("32 8 512 8" "32 8 1024 16" "48 12 1280 20" "48 12 2048 16" "64 4 1024 8")

count() {
  # shellcheck disable=SC2086 # $shape is a list of words.
  valgrind --tool=cachegrind --cache-sim=yes --cachegrind-out-file=/dev/null \
    --D1=$((l1 * 1024)),"$l1_ways",64 --LL=$((l2 * 1024)),"$l2_ways",64 \
    "$program" "$l1" "$l2" $shape "$1" 2>&1 |
    awk '/(D1 |LLd) misses:/ { gsub(",", "", $4); printf "%s ", $4 }'
}

echo "Bytes that enter the first and the second level, for each 32 multiply-adds. A core with two"
echo "512-bit units does so many in a cycle."
for shape; do
  read -r m n k _ <<<"$shape"
  printf '%-22s' "$shape"
  for cache in "${caches[@]}"; do
    read -r l1 l1_ways l2 l2_ways <<<"$cache"
    # A run with no call shows what the rest of the program misses.
    figures="$(count 1) $(count 0)"
    awk -v work=$((m * n * k / 32)) -v name="$l1/$l2" '{
      printf "  %s: %4.1f %4.1f", name, 64 * ($1 - $3) / work, 64 * ($2 - $4) / work }' <<<"$figures"
  done
  echo
done

#!/bin/sh
# Checks what nvcc made. Usage: check.sh NVCC PTX_FOLDER LIBRARY KERNEL_SOURCE...
set -eu
here=$(dirname "$0") nvcc=$1 ptx=$2 library=$3
shift 3
fail() {
  echo "$*" >&2
  exit 1
}

"$nvcc" --ptx --use_fast_math -arch=compute_80 "$here/planted.cu" -o "$ptx/planted"
found=$("$here/check_ptx.sh" "$ptx/planted") && fail "check_ptx.sh passes the planted kernels"
planted=$(sed -n 's/^PLANT[A-Z_]*(\([a-z_]*\),.*/\1/p' "$here/planted.cu")
for kernel in ${planted:?}; do
  echo "$found" | grep -q "^$kernel: " || fail "check_ptx.sh misses the planted kernel $kernel"
done

for source; do
  grep -q SB_KERNEL "$source" || continue
  "$here/check_ptx.sh" "$ptx/$(basename "$source" .cu)".*ptx || fail "$source has forbidden PTX"
done

nm --dynamic --defined-only "$library" | grep -v ' samebits_cuda_' && fail "$library exports those"
readelf --dynamic "$library" | grep 'NEEDED.*\(libcuda\|libsamebits\)' && fail "$library needs those"
echo "$(grep -h '\.entry ' "$ptx"/*.ptx | sort -u | wc -l) kernels have no forbidden instruction"

"""CUDA as a target. The spec and the recipes are the CPU's, and `vec` is one thread's float."""

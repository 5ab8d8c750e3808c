"""Turns the reduction spec into proven C kernels. See docs/architecture.md."""

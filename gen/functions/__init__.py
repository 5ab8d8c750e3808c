"""The operations between the products, each written once for every ISA."""

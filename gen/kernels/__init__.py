"""How a spec, an ISA and a tile become statements. One module for each kernel form."""

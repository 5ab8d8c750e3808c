// The shapes that the suites measure.
#pragma once

#include "shape.h"

#include <vector>

namespace bench {

using Shapes = std::vector<Shape>;

Shapes six_matmuls();
Shapes six_matmuls_and_conv();
Shapes sweep_matmuls();
Shapes network_layers();
Shapes tiny_to_large();
Shapes tiny_matmuls();
Shapes usual_sizes();
Shapes emulated_shapes();
Shapes half_weight_shapes();
Shapes shapes_with_tails();

Shapes operator+(Shapes first, const Shapes &second);

} // namespace bench

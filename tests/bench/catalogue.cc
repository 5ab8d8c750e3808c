#include "catalogue.h"

#include "text.h"

namespace bench {
namespace {

Shapes matmuls(const std::string &list) {
  Shapes shapes;
  for (const auto &text : split(list, ' '))
    shapes.push_back(parse_matmul(text));
  return shapes;
}

Shapes convs(const std::string &list, const std::string &network = "") {
  Shapes shapes;
  for (const auto &text : split(list, ' ')) {
    shapes.push_back(parse_conv(text));
    if (!network.empty())
      shapes.back().name.insert(0, network + " ");
  }
  return shapes;
}

} // namespace

Shapes operator+(Shapes first, const Shapes &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Shapes six_matmuls() {
  return matmuls("63x1024x1024 63x2624x1024 63x1024x2624 183x1024x1024 1x1024x1024 63x256x1024");
}

Shapes six_matmuls_and_conv() { return six_matmuls() + convs("64:64:56x56:k3"); }

Shapes sweep_matmuls() {
  const Shapes rows = matmuls("1x768x768 2x1024x1024 4x1024x1024 8x1024x1024 16x1024x1024 "
                              "32x1024x1024 128x768x768 512x1024x1024 1024x1024x1024 2048x768x768");
  const Shapes depths = matmuls("512x512x16 512x512x32 512x512x64 512x512x128 512x512x256 "
                                "256x512x2048 256x512x4096 2048x96x24 1x4096x64");
  const Shapes columns = matmuls("1024x1x1024 1024x10x512 512x32x512 2048x64x256 128x3072x768 "
                                 "32x8192x256 64x64x64 128x128x128 16x16x4096");
  const Shapes odd = matmuls("3x1001x515 17x333x777 101x101x101 197x769x383 255x257x1023 "
                             "333x517x37");
  const Shapes misaligned = matmuls("1x1024x1024:misaligned 7x512x2048:misaligned "
                                    "63x1024x1024:misaligned 256x256x256:misaligned");
  const Shapes beyond_cache = matmuls("1x4096x4096 8x4096x4096 128x4096x4096 32x32000x512");
  const Shapes few_rows = matmuls("3x1024x1024 5x1024x1024 6x768x3072 7x1024x1024 2x4096x4096");
  const Shapes few_columns = matmuls("1024x4x1024 512x16x2048 512x48x4096");
  const Shapes long_k = matmuls("2x512x32768 16x512x32768 64x256x16384 256x256x8192");
  const Shapes by_term = matmuls("1x2304x768:kn 4x3072x768:kn 16x768x3072:kn 128x768x768:kn");
  return rows + depths + columns + odd + misaligned + beyond_cache + few_rows + few_columns +
         long_k + by_term;
}

Shapes network_layers() {
  return convs("3:64:224x224:k7:s2 64:64:56x56:k3 "
               "64:128:56x56:k3:s2 64:128:56x56:s2 128:128:28x28:k3 "
               "128:256:28x28:k3:s2 128:256:28x28:s2 256:256:14x14:k3 "
               "256:512:14x14:k3:s2 256:512:14x14:s2 512:512:7x7:k3",
               "resnet18") +
         convs("3:32:224x224:k3:s2 32:16:112x112 16:96:112x112 96:24:56x56 24:144:56x56 "
               "144:24:56x56 144:32:28x28 32:192:28x28 192:32:28x28 192:64:14x14 64:384:14x14 "
               "384:64:14x14 384:96:14x14 96:576:14x14 576:96:14x14 576:160:7x7 160:960:7x7 "
               "960:160:7x7 960:320:7x7 320:1280:7x7",
               "mobilenetv2") +
         convs("32:32:112x112:k3:g32 96:96:112x112:k3:s2:g96 144:144:56x56:k3:g144 "
               "144:144:56x56:k3:s2:g144 192:192:28x28:k3:g192 192:192:28x28:k3:s2:g192 "
               "384:384:14x14:k3:g384 576:576:14x14:k3:g576 576:576:14x14:k3:s2:g576 "
               "960:960:7x7:k3:g960",
               "mobilenetv2-dw") +
         convs("64:256:56x56 512:128:28x28 2048:512:7x7", "resnet50") +
         convs("128:128:56x56:k3:g32 256:256:28x28:k3:g32 512:512:14x14:k3:g32 "
               "1024:1024:14x14:k3:s2:g32",
               "resnext50") +
         convs("144:144:56x56:k5:s2:g144 240:240:28x28:k5:g240 1152:1152:7x7:k5:g1152",
               "efficientnet") +
         convs("3:96:224x224:k4:s4:p0 96:96:56x56:k7:g96 384:384:14x14:k7:g384", "convnext") +
         convs("256:256:500:k31:g256", "conformer") +
         convs("128:128:2000:k7:d3 32:32:16000:k11:d5 32:1:16000:k7", "hifigan") +
         convs("80:384:3000:k3 384:384:3000:k3:s2", "whisper-tiny") +
         convs("3:64:16x112x112:k3x7x7:s1x2x2 64:64:16x56x56:k3 "
               "64:128:16x56x56:k3:s2 64:128:16x56x56:s2 128:128:8x28x28:k3 "
               "128:256:8x28x28:k3:s2 128:256:8x28x28:s2 256:256:4x14x14:k3 "
               "256:512:4x14x14:k3:s2 256:512:4x14x14:s2 512:512:2x7x7:k3",
               "r3d18");
}

Shapes tiny_to_large() {
  return six_matmuls_and_conv() +
         matmuls("8x8x8 32x32x32 64x64x64 1x256x256 96x96x96 128x128x128 1x512x512 256x256x256 "
                 "8x1024x1024 1x4096x4096 4096x16x1024 2048x1024x32 32x32x4096 1024x1024x1024") +
         convs("4:8:8x8:k3 16:16:14x14:k3 32:32:28x28:k3 64:384:14x14 960:960:7x7:k3:g960 "
               "32:32:112x112:k3:g32 256:256:128x128:k5:g256 3:64:224x224:k7:s2 512:512:7x7:k3 "
               "256:256:28x28:k3:g4 80:384:3000:k3 128:128:8x28x28:k3");
}

Shapes tiny_matmuls() { return matmuls("8x8x8"); }

Shapes usual_sizes() {
  return matmuls("63x1024x1024 183x1024x1024 512x512x512") +
         convs("64:64:56x56:k3 3:64:224x224:k7:s2 64:256:56x56 80:384:3000:k3");
}

Shapes emulated_shapes() { return matmuls("63x256x1024 1x1024x1024") + convs("64:64:28x28:k3"); }

// The lone rows' weights exceed 100 MB even in 16 bits.
Shapes half_weight_shapes() {
  return matmuls("1x14336x4096 1x50257x1024 2x14336x4096 8x14336x4096 4x1024x1024 16x1024x1024 "
                 "63x1024x1024 63x4096x4096 183x1024x1024 512x3072x768");
}

Shapes shapes_with_tails() {
  return matmuls("1x64x45 1x1024x1021 5x1024x1021 45x64x45 63x1024x1021 183x1024x257 197x64x197 "
                 "1024x1024x9 1024x1024x31");
}

} // namespace bench

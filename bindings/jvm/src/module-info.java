/**
 * FP32 inference kernels that give the same bits everywhere. Start at {@link samebits.Samebits}.
 */
module samebits {
  exports samebits;
}

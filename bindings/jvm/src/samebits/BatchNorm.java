package samebits;

import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * (x − mean) / sqrt(variance + epsilon) · weight + bias, for each channel of a dense x [batch,
 * channels, pixels]. See {@link Samebits#batchNorm}.
 */
public final class BatchNorm extends Normalization<BatchNorm> {
  private final long batch;
  private final long channels;
  private final long pixels;
  private MemorySegment mean;
  private MemorySegment variance;

  BatchNorm(Samebits context, int batch, int channels, int pixels) {
    super(context);
    this.batch = Sizes.checked("batch", batch);
    this.channels = Sizes.checked("channels", channels);
    this.pixels = Sizes.checked("pixels", pixels);
  }

  /**
   * Sets the running mean.
   *
   * @param values one for each channel
   * @return this operation
   */
  public BatchNorm mean(MemorySegment values) {
    mean = Objects.requireNonNull(values, "mean");
    return this;
  }

  /**
   * Sets the running mean.
   *
   * @param values one for each channel
   * @return this operation
   */
  public BatchNorm mean(float[] values) {
    return mean(segment("mean", values));
  }

  /**
   * Sets the running variance.
   *
   * @param values one for each channel
   * @return this operation
   */
  public BatchNorm variance(MemorySegment values) {
    variance = Objects.requireNonNull(values, "variance");
    return this;
  }

  /**
   * Sets the running variance.
   *
   * @param values one for each channel
   * @return this operation
   */
  public BatchNorm variance(float[] values) {
    return variance(segment("variance", values));
  }

  @Override
  Extent output() {
    return Extent.dense("out", batch, channels, pixels);
  }

  @Override
  Plan plan() {
    Struct descriptor = new Struct(Struct.BATCH_NORM).set("batch", batch);
    descriptor.set("channels", channels).set("pixels", pixels);
    Plan plan = new Plan(descriptor, output()).input(Extent.dense("x", batch, channels, pixels), x);
    plan.input(Extent.dense("mean", channels), mean);
    return withScaling(plan.input(Extent.dense("variance", channels), variance), channels, true);
  }

  @Override
  void run(Plan plan, Operand out) {
    plan.run(Native.BATCH_NORM, context.handle, out);
  }
}

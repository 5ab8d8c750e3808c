package samebits;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static samebits.Support.SB;

import org.junit.jupiter.api.Test;

class SamplingTest {
  /** Among 256 equal logits, the token is the top byte of Philox's second word. */
  @Test
  void seedsAndStepsReachPhiloxWhole() {
    Sampling call = SB.sampling(2, 256, 1).logits(new float[512]).seeds(0, -2).steps(0, 1L << 40);
    assertArrayEquals(new long[] {0xe1, 0xa8}, call.toArray());
    assertArrayEquals(new long[] {0xe1 / 2, 0xa8 / 2}, call.topK(128).toArray());
    assertArrayEquals(new long[] {0xe1 / 8, 0xa8 / 8}, call.topP(0.25f).toArray());
  }

  @Test
  void temperatureZeroTakesTheFirstLargestAndNeedsNoSeeds() {
    float[] logits = {1, 3, 3, 0, Float.NaN, 0};
    assertArrayEquals(
        new long[] {1, Sampling.NO_TOKEN}, SB.sampling(2, 3, 0).logits(logits).toArray());
  }

  @Test
  void missingShortAndSenselessArgumentsAreRefused() {
    Sampling call = SB.sampling(2, 3, 1).logits(new float[6]);
    assertThrows(IllegalArgumentException.class, call::toArray);
    assertThrows(IllegalStateException.class, call.seeds(1, 2)::toArray);
    assertThrows(IndexOutOfBoundsException.class, call.steps(0)::toArray);
    assertThrows(IllegalArgumentException.class, call.steps(0, 0).topP(0)::toArray);
  }
}

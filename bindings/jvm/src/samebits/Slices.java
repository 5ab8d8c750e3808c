package samebits;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** Cuts work into ranges, and shares them between the calling thread and an executor. */
final class Slices {
  record Range(long first, long count) {}

  private final List<Range> ranges;
  private final Consumer<Range> work;
  private final AtomicInteger next = new AtomicInteger();
  private final Semaphore finished = new Semaphore(0);
  private final AtomicReference<Throwable> failure = new AtomicReference<>();

  private Slices(List<Range> ranges, Consumer<Range> work) {
    this.ranges = ranges;
    this.work = work;
  }

  /** Covers the units with at most {@code tasks} ranges, none empty, as even as can be. */
  static List<Range> split(long units, int tasks) {
    List<Range> ranges = new ArrayList<>();
    long first = 0;
    for (long left = Math.min(units, tasks); left > 0; left--) {
      ranges.add(new Range(first, Math.ceilDiv(units - first, left)));
      first += ranges.getLast().count();
    }
    return ranges;
  }

  /**
   * Ends only when no work is running, whatever fails or interrupts, since the caller then frees
   * what the work uses. It never waits for a task that has not started, so it cannot deadlock.
   */
  static void run(List<Range> ranges, Executor executor, Consumer<Range> work) {
    Slices slices = new Slices(ranges, work);
    Offer offer = new Offer(slices::claim);
    try {
      offer.makeTo(executor, ranges.size() - 1);
    } finally {
      slices.claim();
      offer.withdraw();
      slices.finished.acquireUninterruptibly(ranges.size());
    }
    if (slices.failure.get() != null) {
      throw Native.unchecked(slices.failure.get());
    }
  }

  private void claim() {
    for (int i = next.getAndIncrement(); i < ranges.size(); i = next.getAndIncrement()) {
      try {
        work.accept(ranges.get(i));
      } catch (Throwable thrown) {
        failure.compareAndSet(null, thrown);
      } finally {
        finished.release();
      }
    }
  }
}

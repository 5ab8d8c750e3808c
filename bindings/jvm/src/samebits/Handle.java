package samebits;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/** A native object, freed once it is closed and no call uses it, or else once it is unreachable. */
final class Handle {
  private static final Cleaner CLEANER = Cleaner.create();
  private static final int CLOSED = Integer.MIN_VALUE;

  private final String name;
  private final long address;
  private final Cleaner.Cleanable cleanable;
  /** The number of users, with the sign bit set once closed. */
  private final AtomicInteger state = new AtomicInteger();

  Handle(String name, long address, LongConsumer free) {
    this.name = name;
    this.address = address;
    cleanable = CLEANER.register(this, () -> free.accept(address));
  }

  /** Returns the address, which is good until {@link #release}. */
  long acquire() {
    if (state.getAndUpdate(users -> users < 0 ? users : users + 1) < 0) {
      throw new IllegalStateException(name + " is closed");
    }
    return address;
  }

  void release() {
    if (state.decrementAndGet() == CLOSED) {
      cleanable.clean();
    }
    Reference.reachabilityFence(this);
  }

  <T> T with(LongFunction<T> use) {
    long acquired = acquire();
    try {
      return use.apply(acquired);
    } finally {
      release();
    }
  }

  void close() {
    if (state.getAndUpdate(users -> users | CLOSED) == 0) {
      cleanable.clean();
    }
  }
}
